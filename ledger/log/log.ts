import { LRUCache } from "lru-cache";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { hashAsBytes, native } from "../keys/native.js";
import { type NodeReader, proveConsistency, proveInclusion, rootAt, type TreeHead } from "../proofs/merkle.js";
import { sameBytes } from "../proofs/primitives.js";
import { CompactRange } from "./compact-range.js";
import { type Hash, hashChildren, hashLeaf, holdsHash, putHash, subtreeHash } from "./hashing.js";
import { countAt, damagedTile, hashBytes, levelsOf, tileHeight, tilePath, tileWidth } from "./layout.js";
import { readWholeTiles } from "./read-ahead.js";
import { readEntryBundle, readHashTile } from "./tile-files.js";

/**
 * A log's tiles on disk, with the entries appended since in memory. Everything that it returns has
 * been proved against its root: a tile is checked against its parent, and an entry against its tile.
 */
export class Log {
  readonly folder: string;
  readonly #range: CompactRange;
  /** The tiles that are not yet on disk in full, by level and then by number. */
  readonly #fresh: Map<number, Buffer>[] = [];
  #tail: Uint8Array[] = [];
  #tailStart: number;
  readonly #tiles = new LRUCache<number, Buffer>({ max: 128 });
  readonly #bundles = new LRUCache<number, Buffer[]>({
    max: 16,
    memoMethod: (tile) => readEntryBundle(this.folder, tile, tileWidth),
  });
  readonly #nodes = new LRUCache<number, Hash>({ max: 2048 });

  /** Opens the tiles that `stored`, a checkpoint already trusted, covers. */
  constructor(folder: string, stored: TreeHead) {
    this.folder = folder;
    const edge: string[] = [];
    for (const level of levelsOf(stored.size)) {
      const count = countAt(level, stored.size);
      const [tile, width] = [Math.floor(count / tileWidth), count % tileWidth];
      if (width === 0) continue;
      readHashTile(folder, level, tile, width).copy(this.#freshTile(level, tile));
      edge.push(tilePath(level, tile, width));
    }
    this.#range = new CompactRange(stored.size, this.node);
    if (!sameBytes(this.root(), stored.root))
      throw damagedTile(edge.join(" or log/"), "does not match the signed checkpoint");

    const width = stored.size % tileWidth;
    this.#tailStart = stored.size - width;
    if (width === 0) return;
    this.#tail = readEntryBundle(folder, this.#tailStart / tileWidth, width);
    for (const [place, entry] of this.#tail.entries()) this.#check(entry, this.#tailStart + place, width);
  }

  get size(): number {
    return this.#range.size;
  }

  root(): Buffer {
    return this.#range.root();
  }

  /** The root that the log had at an earlier size. */
  rootAt(size: number): Uint8Array {
    return rootAt(native, this.node, size);
  }

  append(entry: Uint8Array): void {
    this.#tail.push(entry);
    this.#range.append(hashLeaf(entry), this.#keepNode);
  }

  /** An entry's bytes. */
  leaf(index: number): Uint8Array {
    const inTail = index >= this.#tailStart;
    const entry = inTail
      ? this.#tail[index - this.#tailStart]
      : this.#bundle(Math.floor(index / tileWidth))[index % tileWidth];
    if (!entry)
      throw new LedgerError("not_found", `there is no entry ${index}. The log has entries 0 to ${this.size - 1}.`);
    if (!inTail) this.#check(entry, index, tileWidth);
    return entry;
  }

  entry(index: number): Entry {
    return decodeEntry(this.leaf(index), index);
  }

  *entries(start = 0, end = this.size): Generator<Entry> {
    for (let index = start; index < end; index += 1) yield this.entry(index);
  }

  /** The same entries, a tile at a time. For a long run, it keeps the disk ahead of the caller. */
  async *entriesByTile(start: number, end: number): AsyncGenerator<Entry[]> {
    const tileOf = (index: number): number => Math.floor(index / tileWidth);
    const stored = readWholeTiles(this.folder, tileOf(start), tileOf(Math.min(end, this.#tailStart)));
    for (let next = start; next < end; ) {
      const { done, value } = await stored.next();
      if (!done) {
        this.#keepProved(0, value.tile, value.hashes);
        this.#bundles.set(value.tile, value.entries);
      }
      const tileEnd = Math.min(end, (tileOf(next) + 1) * tileWidth);
      yield [...this.entries(next, tileEnd)];
      next = tileEnd;
    }
  }

  inclusionProof(index: number, size: number): Uint8Array[] {
    return proveInclusion(native, this.node, index, size);
  }

  consistencyProof(oldSize: number, size: number): Uint8Array[] {
    return proveConsistency(native, this.node, oldSize, size);
  }

  /** A tile of hashes. One at the right edge is padded to full width. */
  hashTile(level: number, tile: number): Buffer {
    const known = this.#fresh[level]?.get(tile) ?? this.#tiles.get(tileKey(level, tile));
    return known ?? this.#keepProved(level, tile, readHashTile(this.folder, level, tile, tileWidth));
  }

  readonly node: NodeReader = (height, index) => hashAsBytes(this.#node(height, index));

  /** Frees what the tiles on disk now hold in full, up to `size`. */
  forget(size: number): void {
    const start = size - (size % tileWidth);
    if (start <= this.#tailStart) return;
    this.#tail = this.#tail.slice(start - this.#tailStart);
    this.#tailStart = start;
    this.#fresh.forEach((tiles, level) => {
      for (const tile of tiles.keys()) if ((tile + 1) * tileWidth <= countAt(level, size)) tiles.delete(tile);
    });
  }

  #keepProved(level: number, tile: number, hashes: Buffer): Buffer {
    const parent = this.hashTile(level + 1, Math.floor(tile / tileWidth));
    if (!holdsHash(parent, tile % tileWidth, subtreeHash(hashes, 0, tileWidth)))
      throw damagedTile(tilePath(level, tile, tileWidth), "does not match the signed checkpoint");
    this.#tiles.set(tileKey(level, tile), hashes);
    return hashes;
  }

  /** Tiles store every eighth height. A node between them is computed from its children, and kept for the next proof. */
  #node(height: number, index: number): Hash {
    if (height % tileHeight === 0)
      return subtreeHash(this.hashTile(height / tileHeight, Math.floor(index / tileWidth)), index % tileWidth, 1);
    const key = index * 64 + height;
    const known = this.#nodes.get(key);
    if (known) return known;
    const node = hashChildren(this.#node(height - 1, 2 * index), this.#node(height - 1, 2 * index + 1));
    this.#nodes.set(key, node);
    return node;
  }

  readonly #keepNode = (height: number, index: number, node: Hash): void => {
    if (height % tileHeight !== 0) return;
    putHash(this.#freshTile(height / tileHeight, Math.floor(index / tileWidth)), (index % tileWidth) * hashBytes, node);
  };

  #freshTile(level: number, tile: number): Buffer {
    const tiles = this.#fresh[level] ?? new Map<number, Buffer>();
    const known = tiles.get(tile);
    if (known) return known;
    const hashes = Buffer.alloc(tileWidth * hashBytes);
    this.#fresh[level] = tiles.set(tile, hashes);
    return hashes;
  }

  #bundle(tile: number): Buffer[] {
    return this.#bundles.memo(tile);
  }

  #check(entry: Uint8Array, index: number, width: number): void {
    const tile = Math.floor(index / tileWidth);
    if (holdsHash(this.hashTile(0, tile), index % tileWidth, hashLeaf(entry))) return;
    throw damagedTile(tilePath("entries", tile, width), `holds an entry ${index} that is not the one signed`);
  }
}

const tileKey = (level: number, tile: number): number => tile * 8 + level;
