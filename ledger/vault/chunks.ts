// Cuts content into chunks at boundaries that stay the same when a longer conversation is sent again: between the
// objects of a JSON array, where messages end, and by a rolling hash inside long text.
import { hash } from "node:crypto";

export interface Chunk {
  readonly start: number;
  readonly end: number;
}

const betweenObjects = /\[\s{0,64}(?=\{)|\}(\s{0,64}(?:,\s{0,64}(?=\{)|\]))/g;
const shortestObject = 24;
const shortestText = 256;
const longText = 8192;
const maxObjects = 20_000;

/** The stretches worth sharing, in order. What lies between them is punctuation and short settings. */
export function chunksOf(bytes: Buffer): Chunk[] {
  const chunks: Chunk[] = [];
  const add = (start: number, end: number): void => {
    const shortest = start > 0 && bytes[start] === 0x7b ? shortestObject : shortestText;
    for (let from = start; end - from >= shortest; ) {
      const to = end - start > longText ? rollingCut(bytes, from, end) : end;
      chunks.push({ start: from, end: to });
      from = to;
    }
  };
  let start = 0;
  for (const match of bytes.toString("latin1").matchAll(betweenObjects)) {
    if (chunks.length >= maxObjects) break;
    add(start, match[1] === undefined ? match.index : match.index + 1);
    start = match.index + match[0].length;
  }
  add(start, bytes.length);
  return chunks;
}

const gear = Int32Array.from({ length: 256 }, (_, byte) => hash("sha256", String(byte), "buffer").readInt32BE());

/** A gear hash, as in FastCDC: chunks of 1 to 32 KiB, and about 5 on average. */
function rollingCut(bytes: Buffer, from: number, end: number): number {
  const limit = Math.min(end, from + 32_768);
  let rolling = 0;
  for (let place = from + 1024; place < limit; place += 1) {
    rolling = ((rolling << 1) + (gear[bytes[place] ?? 0] ?? 0)) | 0;
    if (rolling >>> 20 === 0) return place + 1;
  }
  return limit;
}
