import { join } from "node:path";
import type { NatsConnection } from "@nats-io/transport-node";
import { followStream } from "../infra/broker/follow.js";
import { internal, logStream, openStreams } from "../infra/broker/streams.js";
import { readIfPresent } from "../infra/files.js";
import type { Home } from "../infra/home.js";
import { native } from "../ledger/keys/native.js";
import { loadChain } from "../ledger/keys/public-keys.js";
import { openLog, type SignedLog } from "../ledger/log/open.js";
import { peekFrame } from "../ledger/log/sequenced-frame.js";
import { type Checkpoint, openCheckpoint, peekCheckpoint } from "../ledger/proofs/checkpoint.js";
import { sameBytes } from "../ledger/proofs/primitives.js";

type Signed = Pick<SignedLog, "log" | "checkpoint">;

/** How long a checkpoint may wait for its frames before the log is read instead. */
const frameWaitMillis = 300;
const maxWaitingEntries = 262_144;

/** The signed log as it grows: from the log stream where that has the frames, else from the log's files. */
export class Feed {
  readonly #home: Home;
  #signed: Signed | undefined;
  /** Frames that no checked checkpoint covers yet, by their first index. */
  readonly #frames = new Map<number, Uint8Array[]>();
  #waitingEntries = 0;
  #announced: string | undefined;
  #target: { checkpoint: Checkpoint; since: number } | undefined;

  constructor(home: Home) {
    this.#home = home;
  }

  /** Follows the writer until the result is called. */
  async listen(connection: NatsConnection): Promise<() => Promise<void>> {
    connection.subscribe(internal.checkpoint, {
      callback: (_, message) => {
        this.#announced = message.string();
      },
    });
    return followStream(await openStreams(connection), logStream, "now", (message) => {
      const frame = this.#waitingEntries < maxWaitingEntries ? peekFrame(message.data) : undefined;
      if (!frame) return;
      this.#frames.set(frame.firstIndex, frame.entries);
      this.#waitingEntries += frame.entries.length;
    });
  }

  /** The log at the newest checkpoint that can be proved now. Below `minSize`, it reads the files at once. */
  current(minSize = 0): Signed {
    let signed = this.#signed ?? this.#reopen();
    if (this.#announced && !this.#target) {
      const note = this.#announced;
      this.#announced = undefined;
      if (peekCheckpoint(note).size > signed.checkpoint.size) {
        this.#target = { checkpoint: openCheckpoint(native, note, loadChain(this.#home)), since: Date.now() };
      }
    }
    if (this.#target) signed = this.#advance(signed, this.#target);
    return signed.checkpoint.size < minSize ? this.#reopen() : signed;
  }

  /** Frees the entries that the writer has put in tiles, but for the newest of those from `neededFrom` on. */
  forgetStored(neededFrom = Number.POSITIVE_INFINITY): void {
    const stored = readIfPresent(join(this.#home.log, "checkpoint"));
    const log = this.#signed?.log;
    if (!stored || !log) return;
    const keptFrom = Math.max(neededFrom, log.size - maxWaitingEntries);
    log.forget(Math.min(peekCheckpoint(stored.toString()).size, log.size, keptFrom));
  }

  #advance(signed: Signed, { checkpoint, since }: { checkpoint: Checkpoint; since: number }): Signed {
    const { log } = signed;
    const frames = [];
    let size = log.size;
    for (let frame = this.#frames.get(size); frame?.length && size < checkpoint.size; frame = this.#frames.get(size)) {
      frames.push(frame);
      size += frame.length;
    }
    if (size !== checkpoint.size) return Date.now() - since > frameWaitMillis ? this.#reopen() : signed;
    for (const frame of frames) for (const entry of frame) log.append(entry);
    return sameBytes(log.root(), checkpoint.root) ? this.#settle({ log, checkpoint }) : this.#reopen();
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
    return signed;
  }
}
