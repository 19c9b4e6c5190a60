// Puts each committed entry on its subject. Entry n is always the stream's message n + 1: every publish
// names the sequence that it must follow, so a crash can cause neither a gap nor a duplicate.
import { DiscardPolicy, JetStreamApiCodes, type JetStreamManager } from "@nats-io/jetstream";
import { type NatsConnection, nanos } from "@nats-io/transport-node";
import { onReconnect } from "../infra/broker/connection.js";
import { ensureStream, openStreams, type StreamSpec } from "../infra/broker/streams.js";
import type { Config } from "../infra/config.js";
import { sameBytes } from "../ledger/proofs/primitives.js";
import { hasCode } from "../proto/errors.js";
import { subjects } from "../proto/subjects.js";
import type { Feed } from "./feed.js";
import { publishRun } from "./publish-run.js";

/** Waiting for every ack would be ten times slower. One ack at the end proves the whole run landed. */
const runEntries = 1000;
/** Subscribers are promised a checkpoint this often, even if the log is idle. */
const heartbeatMillis = 5000;
/** How long the stream is left to another node that got there first. */
const yieldMillis = 1000;

export class Fanout {
  readonly #connection: NatsConnection;
  readonly #feed: Feed;
  readonly #keep: Config["subjects"];
  #manager: JetStreamManager | undefined;
  /** The next index to publish. It is unknown at the start and after a failure, until the stream has been asked. */
  #next: number | undefined;
  #isInDoubt = false;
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

  /** Calls `wake` whenever the stream may have lost messages, or be gone. The next `catchUp` then looks at it again. */
  watchStream(wake: () => void): void {
    const doubt = (): void => {
      this.#isInDoubt = true;
      wake();
    };
    onReconnect(this.#connection, doubt);
    this.#connection.subscribe(`$JS.EVENT.ADVISORY.STREAM.DELETED.${subjects.stream}`, { callback: doubt });
  }

  /**
   * Publishes what is signed and not yet on its subject, then the checkpoint that covers it. It tells whether the stream
   * may have changed, and how soon it must be called again even if the log does not grow.
   */
  async catchUp(stopping: AbortSignal): Promise<{ isNew: boolean; dueMillis: number }> {
    const now = Date.now();
    if (now < this.#yieldsUntil) return { isNew: false, dueMillis: this.#yieldsUntil - now };
    const { log, checkpoint } = this.#feed.current();
    const dueMillis = this.#announced.at + heartbeatMillis - now;
    // A cluster can lose messages when its leader changes, and says nothing of it.
    if (this.#isInDoubt || (dueMillis <= 0 && this.#connection.info?.cluster)) this.#next = undefined;
    this.#isInDoubt = false;
    const isNew = this.#next !== checkpoint.size;
    if (!isNew && dueMillis > 0) return { isNew, dueMillis };

    this.#manager ??= await openStreams(this.#connection);
    let next = this.#next ?? (await this.#resume(this.#manager, checkpoint.origin));
    this.#next = undefined;
    while (next < checkpoint.size) {
      if (stopping.aborted) return { isNew, dueMillis: heartbeatMillis };
      const leaves = [];
      for (let index = next; index < checkpoint.size && leaves.length < runEntries; index += 1)
        leaves.push(log.leaf(index));
      try {
        await publishRun(this.#connection, this.#manager.jetstream(), leaves, next);
      } catch (error) {
        if (!hasCode(error, JetStreamApiCodes.StreamWrongLastSequence)) throw error;
        this.#yieldsUntil = Date.now() + yieldMillis;
        return { isNew, dueMillis: yieldMillis };
      }
      next += leaves.length;
      this.#published = next;
    }
    this.#next = next;
    this.#connection.publish(subjects.checkpoints, checkpoint.note);
    this.#announced = { size: checkpoint.size, at: Date.now() };
    return { isNew, dueMillis: heartbeatMillis };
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
    // A stream that is ahead is kept: on a cluster another node may have filled it, and on one machine it is evidence of a rollback.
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
