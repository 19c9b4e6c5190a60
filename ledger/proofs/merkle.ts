// RFC 6962 section 2.1: Merkle tree proofs, as prove and check pairs.
// Sizes may pass 2^32, so halving is done by arithmetic and never by shifting.
import { concat, type Primitives, sameBytes } from "./primitives.js";

type Hasher = Pick<Primitives, "sha256">;

/** A tree's size and root. */
export interface TreeHead {
  readonly size: number;
  readonly root: Uint8Array;
}

/** Gives the root of the `index`th complete subtree of 2^`height` leaves. */
export type NodeReader = (height: number, index: number) => Uint8Array;

/** A zero byte, then room for an entry of ordinary size. A new array for each entry would cost as much as its hash. */
const prefixed = new Uint8Array(4096);

export function leafHash(hasher: Hasher, entry: Uint8Array): Uint8Array {
  if (entry.length >= prefixed.length) return hasher.sha256(concat([0], entry));
  prefixed.set(entry, 1);
  return hasher.sha256(prefixed.subarray(0, 1 + entry.length));
}

/** The root of the first `size` leaves. The empty tree's root is the hash of nothing. */
export function rootAt(hasher: Hasher, read: NodeReader, size: number): Uint8Array {
  return size === 0 ? hasher.sha256(new Uint8Array()) : rangeHash(hasher, read, 0, size);
}

export function proveInclusion(hasher: Hasher, read: NodeReader, index: number, size: number): Uint8Array[] {
  return siblings(index, size, 1).map(({ start, end }) => rangeHash(hasher, read, start, end));
}

/** One step of an inclusion proof: the root beside the `position`th range of `span` leaves, if the tree has leaves there. */
export function siblingHash(
  hasher: Hasher,
  read: NodeReader,
  position: number,
  span: number,
  size: number,
): Uint8Array | undefined {
  const range = siblingOf(position, span, size);
  return range && rangeHash(hasher, read, range.start, range.end);
}

export function checkInclusion(
  hasher: Hasher,
  leaf: Uint8Array,
  index: number,
  proof: readonly Uint8Array[],
  head: TreeHead,
): boolean {
  if (!Number.isSafeInteger(index) || !Number.isSafeInteger(head.size) || index < 0 || index >= head.size) return false;
  const path = siblings(index, head.size, 1);
  if (proof.length !== path.length || ![leaf, ...proof].every(isHash)) return false;
  const root = proof.reduce(
    (node, sibling, step) => joinNodes(hasher, node, sibling, (path[step]?.start ?? 0) < index),
    leaf,
  );
  return sameBytes(root, head.root);
}

export function proveConsistency(hasher: Hasher, read: NodeReader, oldSize: number, size: number): Uint8Array[] {
  if (oldSize === 0 || oldSize === size) return [];
  const width = lastSubtreeWidth(oldSize);
  const ranges = [
    ...(width === oldSize ? [] : [{ start: oldSize - width, end: oldSize }]),
    ...siblings(oldSize - width, size, width),
  ];
  return ranges.map(({ start, end }) => rangeHash(hasher, read, start, end));
}

/**
 * A consistency proof is an inclusion proof of the old tree's last complete subtree. Its left
 * siblings alone give the old root, and all of them give the new one. The caller handles size 0.
 */
export function checkConsistency(hasher: Hasher, old: TreeHead, proof: readonly Uint8Array[], head: TreeHead): boolean {
  if (!Number.isSafeInteger(old.size) || !Number.isSafeInteger(head.size) || old.size <= 0 || old.size > head.size)
    return false;
  if (old.size === head.size) return proof.length === 0 && sameBytes(old.root, head.root);
  const width = lastSubtreeWidth(old.size);
  const [subtree, ...rest] = width === old.size ? [old.root, ...proof] : proof;
  const path = siblings(old.size - width, head.size, width);
  if (!subtree || rest.length !== path.length || ![subtree, ...rest].every(isHash)) return false;
  let oldRoot = subtree;
  let newRoot = subtree;
  rest.forEach((sibling, step) => {
    const onLeft = (path[step]?.start ?? 0) < old.size - width;
    if (onLeft) oldRoot = joinNodes(hasher, oldRoot, sibling, true);
    newRoot = joinNodes(hasher, newRoot, sibling, onLeft);
  });
  return sameBytes(oldRoot, old.root) && sameBytes(newRoot, head.root);
}

/** The ranges beside the path from the complete subtree at `start` up to the root, lowest first. */
function siblings(start: number, size: number, width: number): { start: number; end: number }[] {
  const ranges = [];
  for (let span = width; span < size; span *= 2) {
    const range = siblingOf(Math.floor(start / span), span, size);
    if (range) ranges.push(range);
  }
  return ranges;
}

function siblingOf(position: number, span: number, size: number): { start: number; end: number } | undefined {
  const start = (position % 2 === 0 ? position + 1 : position - 1) * span;
  return start < size ? { start, end: Math.min(start + span, size) } : undefined;
}

/** The root over leaves [start, end), where `start` is a multiple of the largest power of two that fits. */
function rangeHash(hasher: Hasher, read: NodeReader, start: number, end: number): Uint8Array {
  let height = 0;
  let width = 1;
  for (; width * 2 <= end - start; width *= 2) height += 1;
  const left = read(height, start / width);
  return start + width === end ? left : joinNodes(hasher, left, rangeHash(hasher, read, start + width, end), false);
}

function lastSubtreeWidth(size: number): number {
  let width = 1;
  while (size % (width * 2) === 0) width *= 2;
  return width;
}

const pair = new Uint8Array(65).fill(1, 0, 1);

export function joinNodes(hasher: Hasher, node: Uint8Array, sibling: Uint8Array, siblingOnLeft: boolean): Uint8Array {
  pair.set(sibling, siblingOnLeft ? 1 : 33);
  pair.set(node, siblingOnLeft ? 33 : 1);
  return hasher.sha256(pair);
}

function isHash(bytes: Uint8Array): boolean {
  return bytes.length === 32;
}
