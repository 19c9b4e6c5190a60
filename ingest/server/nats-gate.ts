import type { Msg, NatsConnection } from "@nats-io/transport-node";
import { report } from "../../infra/report.js";
import { isRetryable, messageOf } from "../../proto/errors.js";
import { decodeFrame } from "../../proto/frame.js";
import { agentPattern } from "../../proto/ids.js";
import { encodeFrameRefusal, encodeReceipt, isLogged, type Refused, refused } from "../../proto/receipt.js";
import { subjects } from "../../proto/subjects.js";
import type { Intake } from "./intake.js";

/** Takes frames from direct publishers. The broker lets each publish only on its own agent's subject. */
export function openNatsGate(connection: NatsConnection, intake: Intake): void {
  connection.subscribe(subjects.publish("*"), {
    queue: "ingest",
    callback(_, message) {
      answer(message, intake).catch((error: unknown) =>
        report("warn", "a direct publisher's frame failed", { cause: messageOf(error) }),
      );
    },
  });
}

async function answer(message: Msg, intake: Intake): Promise<void> {
  const agent = message.subject.slice(subjects.publish("").length);
  if (!agentPattern.test(agent)) return;
  const from = { agent, channel: "nats" } as const;
  let reply: Uint8Array;
  let refusals: Refused[];
  try {
    const frame = Buffer.from(message.data.buffer, message.data.byteOffset, message.data.length);
    const receipt = await intake.submit(
      from,
      decodeFrame(frame).map((bytes) => ({ bytes })),
    );
    reply = encodeReceipt(receipt);
    // The writer notes a conflict itself.
    refusals = receipt.results.filter(
      (result): result is Refused => !isLogged(result) && result.code !== "event_conflict",
    );
  } catch (error) {
    reply = encodeFrameRefusal(error);
    refusals = [refused(error)].filter(({ status }) => !isRetryable(status));
  }
  try {
    // A publisher need not wait for its reply, so a refusal is logged too.
    const [first] = refusals;
    if (first)
      await intake.noteRejection(from, {
        code: first.code,
        message: refusals.length > 1 ? `${refusals.length} events, the first: ${first.message}` : first.message,
      });
  } finally {
    // The broker does not check a reply subject, so it could name another agent's inbox or subject.
    if (message.reply?.startsWith(`${subjects.inboxPrefix(agent)}.`)) message.respond(reply);
  }
}
