import { type ConsumerMessages, DeliverPolicy, type JetStreamManager, type JsMsg } from "@nats-io/jetstream";
import { messageOf } from "../../proto/errors.js";
import { report } from "../report.js";
import { repeat } from "../wait.js";
import { ensureStream, type StreamSpec } from "./streams.js";

/**
 * Delivers a stream's messages in order, through broker restarts, until the result is called.
 *
 * A durable consumer reorders after a crash, and a saved cursor skips messages once a stream is
 * recreated. So this uses an ordered consumer, and starts it over whenever the stream's own state
 * shows that it has stalled. A message may therefore be delivered again.
 */
export function followStream(
  manager: JetStreamManager,
  spec: StreamSpec,
  from: "start" | "now",
  onMessage: (message: JsMsg) => void,
): () => Promise<void> {
  let messages: ConsumerMessages | undefined;
  let created = "";
  let cursor = 0;
  /** The stream's last sequence at the previous check, which should have arrived by this one. */
  let due = 0;
  let cursorThen = 0;

  async function check(): Promise<void> {
    const { created: createdNow, state } = await ensureStream(manager, spec);
    const replaced = createdNow !== created || state.last_seq < cursor;
    const stalled = cursor < due && cursor === cursorThen && state.messages > 0;
    if (replaced || stalled || !messages) {
      messages?.stop();
      messages = undefined;
      if (replaced) cursor = from === "now" ? state.last_seq : 0;
      const start = {
        deliver_policy: DeliverPolicy.StartSequence,
        opt_start_seq: cursor + 1,
        inactive_threshold: 30_000,
      };
      const consumer = await manager.jetstream().consumers.get(spec.name, start);
      messages = await consumer.consume({
        max_bytes: 8 * 1024 * 1024,
        callback(message) {
          cursor = message.seq;
          onMessage(message);
        },
      });
      created = createdNow;
    }
    due = state.last_seq;
    cursorThen = cursor;
  }

  const stop = repeat(500, check, (error) =>
    report("warn", "cannot read a stream", { stream: spec.name, cause: messageOf(error) }),
  );
  return async () => {
    await stop();
    messages?.stop();
  };
}
