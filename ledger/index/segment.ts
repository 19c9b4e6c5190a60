// A segment is the sorted postings of a run of entries, in blocks, then a table that gives each block's
// first posting and its SHA-256. The manifest signs the table's hash, so a lookup checks only what it reads.
import { hash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { generationEntries, keyAt, offsetsOf, type Postings } from "./postings.js";

/** A run of entries. */
export interface Span {
  readonly start: number;
  readonly count: number;
}

export interface SegmentInfo extends Span {
  readonly postings: number;
  readonly tableHash: string;
}

/** The smallest segment. Fewer entries than this are the tail, which a lookup scans. */
export const unitEntries = 4096;
const spanSizes = [generationEntries, 16 * unitEntries, unitEntries];
const blockBytes = 16 * 1024;
const rowBytes = 8 + 32;

/** The segments that an index of `size` entries has. Sixteen of one size merge into one of the next. */
export function spansOf(size: number): Span[] {
  const spans = [];
  let start = 0;
  for (const count of spanSizes) for (; start + count <= size; start += count) spans.push({ start, count });
  return spans;
}

export function segmentName({ start, count }: Span): string {
  return `${String(start).padStart(16, "0")}-${count}.v1.segment`;
}

export function encodeSegment(span: Span, sorted: Postings): { info: SegmentInfo; parts: Buffer[] } {
  const blocks = Buffer.from(sorted.buffer, sorted.byteOffset, sorted.byteLength);
  const rows = [];
  for (let offset = 0; offset < blocks.length; offset += blockBytes) {
    rows.push(
      blocks.subarray(offset, offset + 8),
      hash("sha256", blocks.subarray(offset, offset + blockBytes), "buffer"),
    );
  }
  const table = Buffer.concat(rows);
  return {
    info: { ...span, postings: sorted.length / 2, tableHash: hash("sha256", table, "base64") },
    parts: [blocks, table],
  };
}

/** Reads one segment. Each method throws if the file is missing or is not what the manifest signed. */
export class Segment {
  readonly #path: string;
  readonly #info: SegmentInfo;
  readonly #blockCount: number;
  readonly #blocks = new LRUCache<number, Postings>({ max: 64, memoMethod: (block) => this.#readBlocks(block, 1) });
  #table: Buffer | undefined;
  #firstKeys: Float64Array | undefined;

  constructor(folder: string, info: SegmentInfo) {
    this.#path = join(folder, segmentName(info));
    this.#info = info;
    this.#blockCount = Math.ceil((info.postings * 8) / blockBytes);
  }

  offsetsOf(key: number): number[] {
    this.#firstKeys ??= this.#readFirstKeys();
    const firstKeys = this.#firstKeys;
    // The key may begin at the end of the last block that starts below it.
    let block = 0;
    for (let end = firstKeys.length; end - block > 1; ) {
      const middle = (block + end) >>> 1;
      if ((firstKeys[middle] ?? key) < key) block = middle;
      else end = middle;
    }
    const offsets = [];
    for (; block < firstKeys.length && (firstKeys[block] ?? key) <= key; block += 1) {
      offsets.push(...offsetsOf(this.#blocks.memo(block), key));
    }
    return offsets;
  }

  all(): Postings {
    return this.#readBlocks(0, this.#blockCount);
  }

  /** Reads the whole file, a few blocks at a time. */
  check(): void {
    this.#readTable();
    for (let block = 0; block < this.#blockCount; block += 64)
      this.#readBlocks(block, Math.min(64, this.#blockCount - block));
  }

  #readTable(): Buffer {
    if (this.#table) return this.#table;
    const table = this.#read(this.#info.postings * 8, this.#blockCount * rowBytes);
    if (hash("sha256", table, "base64") !== this.#info.tableHash) throw new Error(`${this.#path} is damaged`);
    this.#table = table;
    return table;
  }

  #readFirstKeys(): Float64Array {
    const table = this.#readTable();
    const rows = new Uint32Array(table.buffer, table.byteOffset, table.length / 4);
    return new Float64Array(this.#blockCount).map((_, block) => keyAt(rows, (block * rowBytes) / 8));
  }

  #readBlocks(first: number, count: number): Postings {
    const table = this.#readTable();
    const bytes = this.#read(
      first * blockBytes,
      Math.min(count * blockBytes, this.#info.postings * 8 - first * blockBytes),
    );
    for (let block = 0; block < count; block += 1) {
      const signed = table.toString("latin1", (first + block) * rowBytes + 8, (first + block + 1) * rowBytes);
      const actual = hash("sha256", bytes.subarray(block * blockBytes, (block + 1) * blockBytes), "binary");
      if (actual !== signed) throw new Error(`${this.#path} is damaged`);
    }
    return new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
  }

  #read(position: number, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    const descriptor = fs.openSync(this.#path, "r");
    try {
      fs.readSync(descriptor, bytes, 0, length, position);
    } finally {
      fs.closeSync(descriptor);
    }
    return bytes;
  }
}
