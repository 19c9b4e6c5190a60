// C2SP tlog-tiles: where a log's hashes and entries are stored.
import { LedgerError } from "../../proto/errors.js";

export const tileHeight = 8;
export const tileWidth = 256;
export const hashBytes = 32;

/** A level of hash tiles, or the bundles that hold the entries. */
export type Level = number | "entries";

/** The path of a tile that holds `width` items, relative to the log's folder. */
export function tilePath(level: Level, tile: number, width: number): string {
  const digits = String(tile);
  const groups = digits.padStart(Math.ceil(digits.length / 3) * 3, "0").replace(/\d{3}(?!$)/g, "x$&/");
  return `tile/${level}/${groups}${width === tileWidth ? "" : `.p/${width}`}`;
}

/** How many hashes, or entries, a log of `size` has at a level. */
export function countAt(level: Level, size: number): number {
  return level === "entries" ? size : Math.floor(size / tileWidth ** level);
}

/** The levels of hash tiles that a log of `size` has. */
export function levelsOf(size: number): number[] {
  const levels = [];
  for (let level = 0; countAt(level, size) > 0; level += 1) levels.push(level);
  return levels;
}

export function encodeBundle(entries: readonly Uint8Array[]): Buffer {
  const bundle = Buffer.allocUnsafe(entries.reduce((bytes, entry) => bytes + 2 + entry.length, 0));
  let offset = 0;
  for (const entry of entries) {
    // writeUInt16BE throws where a length would wrap.
    bundle.set(entry, bundle.writeUInt16BE(entry.length, offset));
    offset += 2 + entry.length;
  }
  return bundle;
}

/** Splits a bundle into its entries. Gives nothing if its lengths do not add up. */
export function decodeBundle(bundle: Buffer): Buffer[] | undefined {
  const entries = [];
  let offset = 0;
  while (offset + 2 <= bundle.length) {
    const end = offset + 2 + bundle.readUInt16BE(offset);
    entries.push(bundle.subarray(offset + 2, end));
    offset = end;
  }
  return offset === bundle.length ? entries : undefined;
}

export function damagedTile(path: string, problem: string): LedgerError {
  return new LedgerError("tampered", `log/${path} ${problem}.`);
}
