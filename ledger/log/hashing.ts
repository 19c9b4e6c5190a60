// RFC 6962 hashes for the hot path. They are latin1 strings, because crypto.hash returns one of those
// three times faster than a Buffer.
import { hash } from "node:crypto";
import { hashBytes } from "./layout.js";

/** 32 bytes, one to a character. */
export type Hash = string;

const scratch = Buffer.alloc(1 + 0xffff);
/** Views of `scratch` by entry length: making one costs as much as the hash. */
const views: Buffer[] = [];
const pair = Buffer.alloc(1 + 2 * hashBytes, 1);

export function hashLeaf(entry: Uint8Array): Hash {
  scratch.set(entry, 1);
  const view = views[entry.length] ?? scratch.subarray(0, entry.length + 1);
  if (entry.length < 2048) views[entry.length] = view;
  return hash("sha256", view, "binary");
}

export function hashChildren(left: Hash, right: Hash): Hash {
  putHash(pair, 1, left);
  putHash(pair, 1 + hashBytes, right);
  return hash("sha256", pair, "binary");
}

export function putHash(target: Uint8Array, offset: number, value: Hash): void {
  for (let place = 0; place < hashBytes; place += 1) target[offset + place] = value.charCodeAt(place);
}

/** Whether the hash at a position of a tile is `value`. */
export function holdsHash(tile: Uint8Array, position: number, value: Hash): boolean {
  const offset = position * hashBytes;
  for (let place = 0; place < hashBytes; place += 1) if (tile[offset + place] !== value.charCodeAt(place)) return false;
  return true;
}

/** The root over `count` hashes of a tile, from `start`. `count` is a power of two. */
export function subtreeHash(tile: Buffer, start: number, count: number): Hash {
  if (count === 1) return tile.toString("latin1", start * hashBytes, (start + 1) * hashBytes);
  return hashChildren(subtreeHash(tile, start, count / 2), subtreeHash(tile, start + count / 2, count / 2));
}
