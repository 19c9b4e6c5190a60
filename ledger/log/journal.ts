// The journal makes a commit durable with one write and one fsync. Each of its files is a heading,
// then sealed frames, each after its length in four bytes, then zeros.
import fs from "node:fs";
import { join } from "node:path";
import { listIfPresent, readIfPresent, replaceFile, syncData, syncPath } from "../../infra/files.js";
import { newerFormat } from "../../infra/home.js";

const heading = Buffer.from("evidence-ledger journal 1\n");
const fileBytes = 1024 * 1024;
/** A file grows by this much at a time. A write that leaves its size alone needs no fsync of metadata. */
const padding = Buffer.alloc(64 * 1024);

/** The sealed frames in a journal folder, in order. A torn tail is left out: no receipt was sent for it. */
export function readJournal(folder: string): Buffer[] {
  return journalFiles(folder).flatMap((name) => {
    const file = readIfPresent(join(folder, name)) ?? Buffer.alloc(0);
    const version = /^evidence-ledger journal (\d+)\n/.exec(file.toString("latin1", 0, 40))?.[1];
    if (Number(version) > 1) throw newerFormat(`journal/${name}`, version);
    return version === undefined ? [] : splitFrames(file.subarray(heading.length));
  });
}

function splitFrames(bytes: Buffer): Buffer[] {
  const frames = [];
  for (let offset = 0; offset + 4 <= bytes.length; ) {
    const end = offset + 4 + bytes.readUInt32BE(offset);
    if (end > bytes.length || end === offset + 4) break;
    frames.push(bytes.subarray(offset + 4, end));
    offset = end;
  }
  return frames;
}

/** The writer's end of the journal. After any failure it must not be used again. */
export class Journal {
  readonly #folder: string;
  #current: { descriptor: number; used: number; size: number } | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Returns once the frames, whose first entry is `firstIndex`, would survive a power loss. */
  async append(firstIndex: number, frames: readonly Buffer[]): Promise<void> {
    if (this.#current && this.#current.used >= fileBytes) this.#close();
    const parts = withLengths(frames);
    const isNew = !this.#current;
    if (!this.#current) {
      const path = join(this.#folder, fileName(firstIndex));
      this.#current = { descriptor: fs.openSync(path, "wx", 0o600), used: 0, size: 0 };
      parts.unshift(heading);
    }
    const file = this.#current;
    const end = parts.reduce((offset, part) => offset + part.length, file.used);
    const extra = end > file.size && end - file.used < padding.length ? padding : padding.subarray(0, 0);
    // The write only fills the page cache, which is quicker than a trip to the thread pool.
    const written = fs.writevSync(file.descriptor, [...parts, extra], file.used);
    if (file.used + written < end) throw new Error("the journal's disk is full");
    file.size = Math.max(file.size, file.used + written);
    file.used = end;
    // A new file's name is not durable until its folder is.
    await Promise.all([syncData(file.descriptor), isNew && syncPath(this.#folder)]);
  }

  /** Removes each file that a later one follows and whose entries all lie before `size`. */
  async trim(size: number): Promise<void> {
    const names = journalFiles(this.#folder);
    const covered = names.filter((_, place) => Number.parseInt(names[place + 1] ?? "", 10) <= size);
    for (const name of covered) await fs.promises.unlink(join(this.#folder, name));
  }

  /** Replaces every file with one that holds `frames`, or with none. The caller has put the first `size` entries in tiles. */
  async restart(size: number, frames: readonly Buffer[]): Promise<void> {
    this.#close();
    const kept = frames.length > 0 ? fileName(size) : undefined;
    if (kept) await replaceFile(join(this.#folder, kept), Buffer.concat([heading, ...withLengths(frames)]));
    await syncPath(this.#folder);
    for (const name of journalFiles(this.#folder))
      if (name !== kept) await fs.promises.unlink(join(this.#folder, name));
    // A torn frame that came back after a power loss would stand before the one that replaced it.
    await syncPath(this.#folder);
  }

  #close(): void {
    if (this.#current) fs.closeSync(this.#current.descriptor);
    this.#current = undefined;
  }
}

function journalFiles(folder: string): string[] {
  return listIfPresent(folder).filter((name) => /^\d{16}\.journal$/.test(name));
}

function fileName(firstIndex: number): string {
  return `${String(firstIndex).padStart(16, "0")}.journal`;
}

function withLengths(frames: readonly Buffer[]): Buffer[] {
  return frames.flatMap((frame) => {
    const length = Buffer.allocUnsafe(4);
    length.writeUInt32BE(frame.length);
    return [length, frame];
  });
}
