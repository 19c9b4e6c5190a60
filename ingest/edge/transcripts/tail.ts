import { constants } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { splitLines } from "../../../proto/lines.js";
import { type Fact, longestLine, parseLine, type TranscriptParser } from "./facts.js";

const blockBytes = 1 << 18;

/** Reads what a client has added to one transcript since the last time. */
export class Tail {
  readonly #path: string;
  readonly #parser: TranscriptParser;
  #inode = 0;
  /** The end of the last whole line that was read. */
  #offset = 0;
  /** A line was not JSON. */
  isDamaged = false;

  constructor(path: string, parser: TranscriptParser) {
    this.#path = path;
    this.#parser = parser;
  }

  /** Throws if there is no such file. Unless `isOver`, a last line that is cut short may yet be finished. */
  async read(isOver: boolean): Promise<Fact[]> {
    // The path is the client's word, and could name a pipe.
    const file = await open(this.#path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const stats = await file.stat();
      if (!stats.isFile()) throw new Error("the transcript is not a file");
      if (stats.ino !== this.#inode || stats.size < this.#offset) this.#offset = 0;
      this.#inode = stats.ino;
      const whole = await lastLineEnd(file, this.#offset, stats.size);
      const facts = [
        await this.#parse(file, this.#offset, whole, true),
        await this.#parse(file, whole, stats.size, isOver),
      ];
      this.#offset = whole;
      return [...facts.flat(), ...this.#parser.flush(isOver)];
    } finally {
      await file.close();
    }
  }

  async #parse(file: FileHandle, start: number, end: number, isWhole: boolean): Promise<Fact[]> {
    const facts: Fact[] = [];
    for await (const { text } of splitLines(blocksOf(file, start, end), longestLine)) {
      const line = parseLine(text);
      if (line) facts.push(...this.#parser.read(line));
      else this.isDamaged ||= isWhole;
    }
    return facts;
  }
}

async function* blocksOf(file: FileHandle, start: number, end: number): AsyncGenerator<Buffer> {
  for (let at = start; at < end; at += blockBytes) {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Math.min(blockBytes, end - at)), { position: at });
    yield buffer.subarray(0, bytesRead);
  }
}

async function lastLineEnd(file: FileHandle, start: number, size: number): Promise<number> {
  for (let end = size; end > start; end -= blockBytes) {
    const from = Math.max(start, end - blockBytes);
    for await (const block of blocksOf(file, from, end))
      if (block.includes("\n")) return from + block.lastIndexOf("\n") + 1;
  }
  return start;
}
