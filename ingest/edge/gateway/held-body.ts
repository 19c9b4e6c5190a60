// Where a request or a reply waits until it has been sent on and captured: in memory if it is small and there is
// room, and otherwise in a scratch file.
import { type ScratchAccess, ScratchFile } from "../../../infra/scratch-file.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";

const mebibyte = 1024 * 1024;
/** The most of one body that the gateway keeps, before and after decompression. */
export const maxBodyBytes = 128 * mebibyte;
const maxBodyInMemory = 4 * mebibyte;
/** A file counts as at least this much, so the room on disk also bounds the number of open files. */
const leastFileBytes = mebibyte;

/** The room that is left for all of a gateway's bodies, in bytes. */
export interface Room {
  readonly folder: string;
  memory: number;
  disk: number;
}

export function roomIn(folder: string): Room {
  return { folder, memory: 32 * mebibyte, disk: 2048 * mebibyte };
}

export class HeldBody {
  readonly #room: Room;
  #steps: Buffer[] = [];
  #file: ScratchFile | undefined;
  #length = 0;
  #memoryBytes = 0;
  #diskBytes = 0;
  #users = 1;

  constructor(room: Room) {
    this.#room = room;
  }

  get length(): number {
    return this.#length;
  }

  /** Its bytes if they are in memory, or else the way for another thread to read them. */
  get place(): readonly Buffer[] | ScratchAccess {
    return this.#file?.access ?? this.#steps;
  }

  /** Takes the room for a large body before it arrives, so that it is not refused half way. */
  reserve(bytes: number): void {
    if (bytes > maxBodyInMemory) this.#takeDisk(bytes);
  }

  /** Await each call before the next. It rejects if there is no room, and nothing may be added after that. */
  async add(step: Buffer): Promise<void> {
    if (step.length === 0) return;
    const length = this.#length + step.length;
    if (this.#diskBytes === 0 && length <= maxBodyInMemory && step.length <= this.#room.memory) {
      this.#room.memory -= step.length;
      this.#memoryBytes += step.length;
      this.#steps.push(step);
    } else {
      this.#takeDisk(Math.max(length, leastFileBytes));
      await this.#write(step);
    }
    this.#length = length;
  }

  read(): Iterable<Buffer> | AsyncIterable<Buffer> {
    return this.#file?.read() ?? this.#steps;
  }

  /** Adds a user, who must call `release` too. */
  share(): this {
    this.#users += 1;
    return this;
  }

  /** The last user to call this gives the room back. */
  release(): void {
    if (--this.#users > 0) return;
    this.#freeMemory();
    this.#room.disk += this.#diskBytes;
    this.#file?.close().catch(() => {});
  }

  #takeDisk(total: number): void {
    const more = Math.max(0, total - this.#diskBytes);
    if (more > this.#room.disk) {
      const problem = "the call was not sent, because the gateway is holding too many large requests and replies";
      throw new LedgerError("overloaded", `${problem}. Send it again in a few seconds.`, { retryAfterSeconds: 2 });
    }
    this.#room.disk -= more;
    this.#diskBytes += more;
  }

  async #write(step: Buffer): Promise<void> {
    try {
      this.#file ??= await ScratchFile.create(this.#room.folder);
      for (const one of [...this.#steps, step]) await this.#file.append(one);
      this.#freeMemory();
    } catch (error) {
      const problem = `the call was not sent, because its body could not be written to disk (${messageOf(error)})`;
      throw new LedgerError("ledger_unavailable", `${problem}. Check the disk that holds the ledger's home.`);
    }
  }

  #freeMemory(): void {
    this.#room.memory += this.#memoryBytes;
    [this.#steps, this.#memoryBytes] = [[], 0];
  }
}
