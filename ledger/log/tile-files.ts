import { join } from "node:path";
import { listIfPresent, readIfPresent } from "../../infra/files.js";
import { damagedTile, decodeBundle, hashBytes, type Level, tilePath, tileWidth } from "./layout.js";

/** Reads the first `width` hashes of a tile. Nothing is proved about them yet. */
export function readHashTile(folder: string, level: number, tile: number, width: number): Buffer {
  const found = readTile(folder, level, tile, width);
  if (found.bytes.length !== found.width * hashBytes) throw damagedTile(found.path, "has the wrong length");
  return found.bytes.subarray(0, width * hashBytes);
}

/** Reads the first `width` entries of a bundle. Nothing is proved about them yet. */
export function readEntryBundle(folder: string, tile: number, width: number): Buffer[] {
  const found = readTile(folder, "entries", tile, width);
  const entries = decodeBundle(found.bytes);
  if (entries?.length !== found.width) throw damagedTile(found.path, `does not hold ${found.width} whole entries`);
  return width === found.width ? entries : entries.slice(0, width);
}

/** A running writer replaces a partial tile with a wider one, which starts with the same bytes. */
function readTile(
  folder: string,
  level: Level,
  tile: number,
  width: number,
): { path: string; width: number; bytes: Buffer } {
  const attempt = (candidate: number) => {
    const path = tilePath(level, tile, candidate);
    const bytes = readIfPresent(join(folder, path));
    return bytes && { path, width: candidate, bytes };
  };
  const widest = (): number => {
    const widths = listIfPresent(join(folder, `${tilePath(level, tile, tileWidth)}.p`)).map(Number);
    return Math.max(width, ...widths.filter((candidate) => candidate < tileWidth));
  };
  const found = attempt(width) ?? attempt(widest()) ?? attempt(widest()) ?? attempt(tileWidth);
  if (found) return found;
  throw damagedTile(tilePath(level, tile, width), "is missing");
}
