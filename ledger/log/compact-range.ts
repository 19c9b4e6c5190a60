import { hash } from "node:crypto";
import type { NodeReader } from "../proofs/merkle.js";
import { type Hash, hashChildren } from "./hashing.js";

/** The right edge of a Merkle tree: the root of one complete subtree for each set bit of its size. */
export class CompactRange {
  size: number;
  /** By height. Only the heights of the size's set bits are current. */
  readonly #peaks: Hash[] = [];

  constructor(size: number, read: NodeReader) {
    this.size = size;
    for (let height = 0, count = size; count > 0; height += 1, count = Math.floor(count / 2)) {
      this.#peaks[height] = count % 2 === 1 ? Buffer.from(read(height, count - 1)).toString("latin1") : "";
    }
  }

  /** Adds a leaf. `onNode` hears of each node that this completes, the leaf first. */
  append(leaf: Hash, onNode?: (height: number, index: number, node: Hash) => void): void {
    let node = leaf;
    let height = 0;
    for (let index = this.size; ; index = (index - 1) / 2) {
      onNode?.(height, index, node);
      if (index % 2 === 0) break;
      node = hashChildren(this.#peaks[height] ?? "", node);
      height += 1;
    }
    this.#peaks[height] = node;
    this.size += 1;
  }

  root(): Buffer {
    let root: Hash | undefined;
    for (let height = 0, count = this.size; count > 0; height += 1, count = Math.floor(count / 2)) {
      const peak = this.#peaks[height] ?? "";
      if (count % 2 === 1) root = root === undefined ? peak : hashChildren(peak, root);
    }
    return Buffer.from(root ?? hash("sha256", "", "binary"), "latin1");
  }
}
