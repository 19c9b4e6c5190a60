import fs from "node:fs";
import { join } from "node:path";
import { decodeBundle, hashBytes, type Level, tilePath, tileWidth } from "./layout.js";
import { readEntryBundle, readHashTile } from "./tile-files.js";

/** A whole tile's entries and their stored hashes. Nothing is proved about them yet. */
interface WholeTile {
  readonly tile: number;
  readonly entries: Buffer[];
  readonly hashes: Buffer;
}

const tilesAhead = 8;

/** Reads the whole tiles [first, end) in order. A long log is not in the page cache, so the disk is kept ahead of the caller. */
export async function* readWholeTiles(folder: string, first: number, end: number): AsyncGenerator<WholeTile> {
  const reading: Promise<[Buffer | undefined, Buffer | undefined]>[] = [];
  for (let tile = first, next = first; tile < end; tile += 1) {
    for (; next < Math.min(end, tile + tilesAhead); next += 1) {
      reading.push(Promise.all([tryToRead(folder, "entries", next), tryToRead(folder, 0, next)]));
    }
    const [bundle, hashes] = (await reading.shift()) ?? [];
    const entries = bundle && decodeBundle(bundle);
    // The ordinary readers say what is wrong with a file.
    yield {
      tile,
      entries: entries?.length === tileWidth ? entries : readEntryBundle(folder, tile, tileWidth),
      hashes: hashes?.length === tileWidth * hashBytes ? hashes : readHashTile(folder, 0, tile, tileWidth),
    };
  }
}

/** Only the read goes to the thread pool: `fs.readFile` would go there four times. */
async function tryToRead(folder: string, level: Level, tile: number): Promise<Buffer | undefined> {
  let descriptor: number | undefined;
  try {
    const file = fs.openSync(join(folder, tilePath(level, tile, tileWidth)), "r");
    descriptor = file;
    const bytes = Buffer.allocUnsafe(fs.fstatSync(file).size);
    const length = await new Promise((resolve) => fs.read(file, bytes, 0, bytes.length, 0, (_, read) => resolve(read)));
    return length === bytes.length ? bytes : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}
