// Delivers to one destination, from a durable consumer for each topic. A message is acknowledged only once it has arrived.
import { setTimeout as sleep } from "node:timers/promises";
import {
  AckPolicy,
  type Consumer,
  DeliverPolicy,
  JetStreamApiCodes,
  type JetStreamManager,
  type JsMsg,
} from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { report, warnOnce } from "../../../infra/report.js";
import { decodeEntry } from "../../../proto/entry.js";
import { hasCode } from "../../../proto/errors.js";
import { ledgerAgent } from "../../../proto/ids.js";
import { subjects } from "../../../proto/subjects.js";
import { type Destination, type Progress, readProgress, type Topic, writeProgress } from "./destinations.js";
import { type Notice, type NoticeSources, noticeOf } from "./notice.js";
import { type Failure, send } from "./send.js";

/** NATS delivers a message again if it hears nothing for this long, as when this process has died. */
const ackMillis = 5000;
const longestPause = 60_000;
const longestRefusedPause = 3_600_000;

const filters: Readonly<Record<Topic, string>> = {
  alerts: subjects.event("*", "security", "note"),
  approvals: subjects.event(ledgerAgent, "system", "note"),
};

export const consumerName = (id: string, topic: Topic): string => `ledger-${id}-${topic}`;

export class Outlet {
  readonly #destination: Destination;
  readonly #sources: NoticeSources;
  readonly #stopping = new AbortController();
  #progress: Progress;
  /** Both topics wait for the same receiver. */
  #pausedUntil = 0;
  #wakes = 0;
  readonly #sleepers: (() => void)[] = [];

  constructor(destination: Destination, sources: NoticeSources, manager: Promise<JetStreamManager>) {
    this.#destination = destination;
    this.#sources = sources;
    this.#progress = readProgress(sources.home, destination.id);
    for (const topic of destination.topics) void this.#follow(topic, manager);
  }

  /** Call when the stream may have new messages. A topic with nothing left to deliver sleeps until then. */
  wake(): void {
    this.#wakes += 1;
    for (const resume of this.#sleepers.splice(0)) resume();
  }

  stop(): void {
    this.#stopping.abort();
    this.wake();
  }

  async #follow(topic: Topic, manager: Promise<JetStreamManager>): Promise<void> {
    const { signal } = this.#stopping;
    const warn = warnOnce(`the destination ${this.#destination.id} is behind`);
    while (!signal.aborted) {
      try {
        const wakes = this.#wakes;
        // The stream may have been recreated, so the consumer is looked for again whenever it has nothing.
        const consumer = await this.#consumer(topic, await manager);
        for (let message = await this.#next(consumer); message; message = await this.#next(consumer))
          await this.#handle(topic, message);
        const { num_pending, num_ack_pending } = await consumer.info();
        if (num_pending + num_ack_pending === 0 && wakes === this.#wakes)
          await new Promise<void>((resolve) => this.#sleepers.push(resolve));
      } catch (error) {
        if (!signal.aborted && !hasCode(error, JetStreamApiCodes.StreamNotFound)) warn(error);
        await sleep(500, undefined, { signal }).catch(() => {});
      }
    }
  }

  async #next(consumer: Consumer): Promise<JsMsg | null> {
    return this.#stopping.signal.aborted ? null : consumer.next({ expires: ackMillis });
  }

  async #consumer(topic: Topic, manager: JetStreamManager): Promise<Consumer> {
    const { id, origin: firstOrigin, fromIndex } = this.#destination;
    const name = consumerName(id, topic);
    const { consumers } = manager.jetstream();
    try {
      return await consumers.get(subjects.stream, name);
    } catch (error) {
      if (!hasCode(error, JetStreamApiCodes.ConsumerNotFound)) throw error;
    }
    // The stream's description names its log, and entry n is its message n + 1.
    const origin = (await manager.streams.info(subjects.stream)).config.description;
    if (this.#progress.origin !== origin) this.#save({ origin, nextIndex: {} });
    const start = this.#progress.nextIndex[topic] ?? (origin === firstOrigin ? fromIndex : 0);
    await manager.consumers.add(subjects.stream, {
      durable_name: name,
      filter_subject: filters[topic],
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: start + 1,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(ackMillis),
    });
    return consumers.get(subjects.stream, name);
  }

  async #handle(topic: Topic, message: JsMsg): Promise<void> {
    const index = message.seq - 1;
    const busy = setInterval(() => message.working(), ackMillis / 3);
    try {
      // While a lost stream is being refilled, NATS starts a consumer earlier than asked. Those old entries are skipped.
      const isOurs = this.#progress.origin !== this.#destination.origin || index >= this.#destination.fromIndex;
      const isDone = !message.redelivered && index < (this.#progress.nextIndex[topic] ?? 0);
      const notice =
        isOurs && !isDone && (await noticeOf(decodeEntry(message.data, index), this.#destination, this.#sources));
      if (!notice) return message.ack();
      // One message that a receiver will not take must not hold up the others.
      if (await this.#deliver(notice))
        return message.nak(Math.min(1000 * 2 ** message.info.deliveryCount, longestRefusedPause));
      const nextIndex = {
        ...this.#progress.nextIndex,
        [topic]: Math.max(index + 1, this.#progress.nextIndex[topic] ?? 0),
      };
      this.#save({ nextIndex, deliveredAt: new Date().toISOString(), failing: undefined });
      message.ack();
    } finally {
      clearInterval(busy);
    }
  }

  /** Tries until the notice has arrived or is refused. */
  async #deliver(notice: Notice): Promise<Failure | undefined> {
    const { signal } = this.#stopping;
    for (let pause = 500; ; pause = Math.min(2 * pause, longestPause)) {
      while (Date.now() < this.#pausedUntil) await sleep(this.#pausedUntil - Date.now(), undefined, { signal });
      signal.throwIfAborted();
      const failure = await send(notice, this.#destination);
      if (failure) this.#noteFailure(failure);
      if (!failure || failure.isRefusal) return failure;
      this.#pausedUntil = Math.max(this.#pausedUntil, Date.now() + Math.max(pause, failure.retryAfterMillis ?? 0));
    }
  }

  #noteFailure({ problem }: Failure): void {
    const { failing } = this.#progress;
    if (problem === failing?.problem) return;
    report("warn", "a notification was not delivered", { destination: this.#destination.id, cause: problem });
    this.#save({ failing: { since: failing?.since ?? new Date().toISOString(), problem } });
  }

  #save(change: Partial<Progress>): void {
    this.#progress = { ...this.#progress, ...change };
    writeProgress(this.#sources.home, this.#destination.id, this.#progress);
  }
}
