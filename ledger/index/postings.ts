// A posting is 64 bits, little-endian: a 44-bit key, then an entry's offset in its generation of 2^20.
// Sorting postings as numbers therefore groups them by key, in log order.
import { setImmediate as breathe } from "node:timers/promises";
import type { Log } from "../log/log.js";
import { keysOfEntry } from "./keys.js";

export const generationEntries = 2 ** 20;

/** Postings as pairs of 32-bit words, the low word first. */
export type Postings = Uint32Array;

export function keyAt(postings: Postings, place: number): number {
  return (postings[2 * place + 1] ?? 0) * 4096 + ((postings[2 * place] ?? 0) >>> 20);
}

export function offsetAt(postings: Postings, place: number): number {
  return (postings[2 * place] ?? 0) & (generationEntries - 1);
}

export function putPosting(postings: Postings, place: number, key: number, index: number): void {
  // The bitwise operators keep only the low bits of each number, which is what is wanted.
  postings[2 * place] = (key << 20) | (index & (generationEntries - 1));
  postings[2 * place + 1] = key / 4096;
}

export function generationStart(index: number): number {
  return index - (index % generationEntries);
}

/** Postings in the order that they are added. */
export class PostingList {
  #words = new Uint32Array(4096);
  #count = 0;

  add(keys: readonly number[], index: number): void {
    if (2 * (this.#count + keys.length) > this.#words.length) {
      const larger = new Uint32Array(2 * this.#words.length);
      larger.set(this.#words);
      this.#words = larger;
    }
    for (const key of keys) putPosting(this.#words, this.#count++, key, index);
  }

  /** Empties the list, and keeps its room. */
  clear(): void {
    this.#count = 0;
  }

  get postings(): Postings {
    return this.#words.subarray(0, 2 * this.#count);
  }
}

/** The postings of entries [start, end), from the log itself, unsorted. */
export function scanPostings(log: Log, seed: number, start: number, end: number): Postings {
  const list = new PostingList();
  for (let index = start; index < end; index += 1) list.add(keysOfEntry(seed, log.leaf(index)), index);
  return list.postings;
}

export function sortInPlace(postings: Postings): Postings {
  new BigUint64Array(postings.buffer, postings.byteOffset, postings.length / 2).sort();
  return postings;
}

/** Sorts lists of postings into one, a bucket at a time, so that a large merge never holds up a receipt. */
export async function sortTogether(parts: readonly Postings[]): Promise<Postings> {
  const bucketOf = (highWord: number): number => highWord >>> 24;
  const ends = new Uint32Array(257);
  for (const part of parts) {
    for (let word = 1; word < part.length; word += 2) {
      const bucket = bucketOf(part[word] ?? 0) + 1;
      ends[bucket] = (ends[bucket] ?? 0) + 2;
    }
  }
  for (let bucket = 1; bucket <= 256; bucket += 1) ends[bucket] = (ends[bucket] ?? 0) + (ends[bucket - 1] ?? 0);
  const sorted = new Uint32Array(ends[256] ?? 0);
  for (const part of parts) {
    for (let word = 0; word < part.length; word += 2) {
      const high = part[word + 1] ?? 0;
      const target = ends[bucketOf(high)] ?? 0;
      sorted[target] = part[word] ?? 0;
      sorted[target + 1] = high;
      ends[bucketOf(high)] = target + 2;
    }
    await breathe();
  }
  for (let bucket = 0, start = 0, breathedAt = 0; bucket < 256; start = ends[bucket++] ?? 0) {
    sortInPlace(sorted.subarray(start, ends[bucket]));
    if (start - breathedAt < 65_536) continue;
    breathedAt = start;
    await breathe();
  }
  return sorted;
}

/** The offsets filed under `key` in sorted postings. */
export function offsetsOf(postings: Postings, key: number): number[] {
  const count = postings.length / 2;
  let low = 0;
  for (let high = count; low < high; ) {
    const middle = (low + high) >>> 1;
    if (keyAt(postings, middle) < key) low = middle + 1;
    else high = middle;
  }
  const offsets = [];
  for (; low < count && keyAt(postings, low) === key; low += 1) offsets.push(offsetAt(postings, low));
  return offsets;
}
