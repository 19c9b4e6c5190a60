import { expect, test } from "vitest";
import { native } from "../keys/native.js";
import {
  checkConsistency,
  checkInclusion,
  leafHash,
  type NodeReader,
  proveConsistency,
  proveInclusion,
  rootAt,
} from "./merkle.js";
import { concat } from "./primitives.js";

const leaves = Array.from({ length: 34 }, (_, index) => leafHash(native, Uint8Array.of(index)));
const read: NodeReader = (height, index) =>
  height === 0
    ? leaves[index]!
    : native.sha256(concat([1], read(height - 1, 2 * index), read(height - 1, 2 * index + 1)));
const heads = leaves.map((_, size) => ({ size, root: rootAt(native, read, size) }));

test("every inclusion proof holds at every small size, and for no other leaf or index", () => {
  for (const head of heads) {
    for (let index = 0; index < head.size; index += 1) {
      const proof = proveInclusion(native, read, index, head.size);
      expect(checkInclusion(native, leaves[index]!, index, proof, head)).toBe(true);
      expect(checkInclusion(native, leaves[index + 1]!, index, proof, head)).toBe(false);
      expect(checkInclusion(native, leaves[index]!, index + 1, proof, head)).toBe(false);
    }
  }
});

test("every consistency proof holds at every small size, and for no other old root", () => {
  for (const head of heads) {
    for (const old of heads.slice(1, head.size + 1)) {
      const proof = proveConsistency(native, read, old.size, head.size);
      expect(checkConsistency(native, old, proof, head)).toBe(true);
      expect(checkConsistency(native, { ...old, root: leaves[33]! }, proof, head)).toBe(false);
    }
  }
});
