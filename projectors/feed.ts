import { join } from "node:path";
import type { NatsConnection } from "@nats-io/transport-node";
import { followCheckpoints } from "../infra/broker/checkpoints.js";
import { internal } from "../infra/broker/streams.js";
import { readIfPresent } from "../infra/files.js";
import type { Home } from "../infra/home.js";
import { native } from "../ledger/keys/native.js";
import { loadChain } from "../ledger/keys/public-keys.js";
import { readPublished } from "../ledger/keys/published.js";
import { openLog, type SignedLog } from "../ledger/log/open.js";
import { peekFrame } from "../ledger/log/sequenced-frame.js";
import { type Checkpoint, openCheckpoint, peekCheckpoint } from "../ledger/proofs/checkpoint.js";
import { sameBytes } from "../ledger/proofs/primitives.js";

type Signed = Pick<SignedLog, "log" | "checkpoint">;

/** How long a checkpoint may wait for its frames before the log is read instead. */
const frameWaitMillis = 300;
const maxWaitingEntries = 262_144;

/** The signed log as it grows: from the frames that the writer publishes, and from the log's files for any that it missed. */
export class Feed {
  readonly #home: Home;
  #signed: Signed | undefined;
  /** Frames that no checked checkpoint covers yet, by their first index. */
  readonly #frames = new Map<number, Uint8Array[]>();
  #waitingEntries = 0;
  #announced: string | undefined;
  #target: { checkpoint: Checkpoint; since: number } | undefined;
  #patience: NodeJS.Timeout | undefined;
  #wake = (): void => {};

  constructor(home: Home) {
    this.#home = home;
  }

  /** Follows the writer until the result is called. `wake` is called whenever `current` may give more than before. */
  listen(connection: NatsConnection, wake = (): void => {}): () => Promise<void> {
    this.#wake = wake;
    const frames = connection.subscribe(internal.sequenced, {
      callback: (error, message) => {
        const frame = !error && this.#waitingEntries < maxWaitingEntries ? peekFrame(message.data) : undefined;
        if (!frame) return;
        this.#frames.set(frame.firstIndex, frame.entries);
        this.#waitingEntries += frame.entries.length;
        if (this.#target) wake();
      },
    });
    const checkpoints = followCheckpoints(connection, (message) => {
      this.#announced = message.string();
      wake();
    });
    return async () => {
      for (const subscription of [frames, checkpoints]) subscription.unsubscribe();
      clearTimeout(this.#patience);
    };
  }

  /** The log at the newest checkpoint that can be proved now. If that is below `minSize`, it reads the home's newest at once. */
  current(minSize = 0): Signed {
    let signed = this.#signed ?? this.#reopen();
    if (this.#announced && !this.#target) {
      const note = this.#announced;
      this.#announced = undefined;
      if (peekCheckpoint(note).size > signed.checkpoint.size) {
        this.#target = { checkpoint: openCheckpoint(native, note, loadChain(this.#home)), since: Date.now() };
      }
    }
    if (this.#target)
      signed = this.#advance(signed, this.#target.checkpoint) ?? this.#awaitFrames(signed, this.#target.since);
    if (signed.checkpoint.size >= minSize) return signed;
    const published = readPublished(this.#home);
    return (published.size >= minSize && this.#advance(signed, published)) || this.#reopen();
  }

  /** Frees the entries that the writer has put in tiles. It keeps those from `neededFrom` on, up to a limit. */
  forgetStored(neededFrom = Number.POSITIVE_INFINITY): void {
    const stored = readIfPresent(join(this.#home.log, "checkpoint"));
    const log = this.#signed?.log;
    if (!stored || !log) return;
    const keptFrom = Math.max(neededFrom, log.size - maxWaitingEntries);
    log.forget(Math.min(peekCheckpoint(stored.toString()).size, log.size, keptFrom));
  }

  /** Appends the frames up to a checkpoint. Gives nothing if some have not come. */
  #advance({ log }: Signed, checkpoint: Checkpoint): Signed | undefined {
    const frames = [];
    let size = log.size;
    for (let frame = this.#frames.get(size); frame?.length && size < checkpoint.size; frame = this.#frames.get(size)) {
      frames.push(frame);
      size += frame.length;
    }
    if (size !== checkpoint.size) return undefined;
    for (const frame of frames) for (const entry of frame) log.append(entry);
    return sameBytes(log.root(), checkpoint.root) ? this.#settle({ log, checkpoint }) : this.#reopen();
  }

  #awaitFrames(signed: Signed, since: number): Signed {
    const leftMillis = since + frameWaitMillis - Date.now();
    clearTimeout(this.#patience);
    if (leftMillis > 0) {
      this.#patience = setTimeout(this.#wake, leftMillis);
      return signed;
    }
    const wanted = this.#target?.checkpoint;
    const reopened = this.#reopen();
    // A node that follows may not have these entries in its own files yet, and no later checkpoint need come.
    if (wanted && reopened.checkpoint.size < wanted.size) {
      this.#announced ??= wanted.note;
      this.#wake();
    }
    return reopened;
  }

  #reopen(): Signed {
    this.#signed = undefined;
    const { log, checkpoint } = openLog(this.#home);
    return this.#settle({ log, checkpoint });
  }

  #settle(signed: Signed): Signed {
    this.#signed = signed;
    this.#target = undefined;
    this.#waitingEntries = 0;
    for (const [first, entries] of this.#frames) {
      if (first < signed.log.size) this.#frames.delete(first);
      else this.#waitingEntries += entries.length;
    }
    if (this.#announced) this.#wake();
    return signed;
  }
}
