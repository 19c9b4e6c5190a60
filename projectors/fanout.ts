// Puts each committed entry on its subject. Entry n is always the stream's message n + 1: every publish
// names the sequence that it must follow, so a crash can cause neither a gap nor a duplicate.
import { DiscardPolicy, JetStreamApiCodes, type JetStreamManager } from "@nats-io/jetstream";
import { headers, type NatsConnection, nanos } from "@nats-io/transport-node";
import { ensureStream, openStreams, type StreamSpec } from "../infra/broker/streams.js";
import type { Config } from "../infra/config.js";
import type { Log } from "../ledger/log/log.js";
import { sameBytes } from "../ledger/proofs/primitives.js";
import { hasCode } from "../proto/errors.js";
import { subjects } from "../proto/subjects.js";
import type { Feed } from "./feed.js";
import { subjectOf } from "./subject.js";

/** Waiting for every ack would be ten times slower. One ack at the end proves the whole run landed. */
const runEntries = 1000;
const heartbeatMillis = 5000;
/** How long the stream is left to another node that got there first. */
const yieldMillis = 1000;

export class Fanout {
  readonly #connection: NatsConnection;
  readonly #feed: Feed;
  readonly #keep: Config["subjects"];
  #manager: JetStreamManager | undefined;
  /** The next index to publish. Unknown at the start, after a failure, and now and then in case the stream was lost. */
  #next: number | undefined;
  #announced = { size: -1, at: 0 };
  #published = 0;
  #yieldsUntil = 0;

  constructor(connection: NatsConnection, feed: Feed, keep: Config["subjects"]) {
    this.#connection = connection;
    this.#feed = feed;
    this.#keep = keep;
  }

  /** How many entries are known to be on their subjects. */
  get size(): number {
    return Math.max(this.#published, this.#announced.size);
  }

  /** Publishes what is signed and not yet on its subject, then the checkpoint that covers it. */
  async catchUp(stopping: AbortSignal): Promise<void> {
    const { log, checkpoint } = this.#feed.current();
    const overdue = Date.now() - this.#announced.at > heartbeatMillis;
    if ((checkpoint.size === this.#announced.size && !overdue) || Date.now() < this.#yieldsUntil) return;
    this.#manager ??= await openStreams(this.#connection);
    let next = (overdue ? undefined : this.#next) ?? (await this.#resume(this.#manager, checkpoint.origin));
    this.#next = undefined;
    while (next < checkpoint.size) {
      if (stopping.aborted) return;
      try {
        const end = Math.min(next + runEntries, checkpoint.size);
        await this.#publishRun(this.#manager, log, next, end);
        this.#published = end;
        next = end;
      } catch (error) {
        if (!hasCode(error, JetStreamApiCodes.StreamWrongLastSequence)) throw error;
        this.#yieldsUntil = Date.now() + yieldMillis;
        return;
      }
    }
    this.#next = next;
    this.#connection.publish(subjects.checkpoints, checkpoint.note);
    this.#announced = { size: checkpoint.size, at: Date.now() };
  }

  async #publishRun(manager: JetStreamManager, log: Log, start: number, end: number): Promise<void> {
    let index = start;
    // The client's own encoder of headers costs more than the rest of a publish, so these bring theirs.
    const options = { headers: Object.assign(headers(), { encode: () => encodeHeaders(index) }) };
    for (; index < end - 1; index += 1) {
      const leaf = log.leaf(index);
      this.#connection.publish(subjectOf(leaf, index), leaf, options);
    }
    const last = log.leaf(index);
    await manager.jetstream().publish(subjectOf(last, index), last, { ...options, timeout: 2000 });
  }

  /** Where the stream stands. One that belongs to another log is started again. */
  async #resume(manager: JetStreamManager, origin: string): Promise<number> {
    const spec: StreamSpec = {
      name: subjects.stream,
      description: origin,
      subjects: [subjects.allEvents],
      max_age: nanos(this.#keep.keepDays * 86_400_000),
      max_bytes: this.#keep.keepMegabytes * 1024 * 1024,
      discard: DiscardPolicy.Old,
    };
    const { config, state } = await ensureStream(manager, spec);
    const { log } = this.#feed.current(state.last_seq);
    const isOurs = config.description === origin;
    // Another node's projectors may be ahead. On one machine it shows a rollback, so it is not deleted either.
    if (isOurs && state.last_seq > log.size) throw new Error(`the ${spec.name} stream is ahead of this home's log`);
    const last =
      isOurs && state.messages > 0 ? await manager.streams.getMessage(spec.name, { seq: state.last_seq }) : null;
    if (!isOurs || (last && !sameBytes(last.data, log.leaf(last.seq - 1)))) {
      await manager.streams.delete(spec.name);
      await ensureStream(manager, spec);
      return 0;
    }
    if (config.max_age !== spec.max_age || config.max_bytes !== spec.max_bytes)
      await manager.streams.update(spec.name, spec);
    return state.last_seq;
  }
}

function encodeHeaders(index: number): Uint8Array {
  const text = `NATS/1.0\r\n${subjects.indexHeader}: ${index}\r\nNats-Expected-Last-Sequence: ${index}\r\n\r\n`;
  return Buffer.from(text, "latin1");
}
