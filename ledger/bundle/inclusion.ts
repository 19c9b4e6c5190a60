import { fromBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { joinNodes, leafHash, type TreeHead } from "../proofs/merkle.js";
import { type Primitives, sameBytes } from "../proofs/primitives.js";

/** A node that an earlier proof led from to the root, by that proof's hashes from `step` on. */
interface Proved {
  readonly position: number;
  readonly node: Uint8Array;
  readonly proof: readonly string[];
  readonly step: number;
}

/**
 * Checks many inclusion proofs against one tree. Neighbours share most of their path, so a proof is hashed only
 * until it meets the last one, and compared from there: about two hashes an entry, at any size of log.
 */
export class InclusionChecker {
  readonly #crypto: Primitives;
  readonly #head: TreeHead;
  /** By height. */
  readonly #proved: Proved[] = [];

  constructor(crypto: Primitives, head: TreeHead) {
    this.#crypto = crypto;
    this.#head = head;
  }

  /** Returns the entry's leaf hash, once it is shown to be in the tree. */
  require(entry: Uint8Array, index: number, proof: readonly string[]): Uint8Array {
    const leaf = leafHash(this.#crypto, entry);
    const path: Proved[] = [];
    if (index < 0 || index >= this.#head.size || !this.#climb(leaf, index, proof, path)) {
      throw new LedgerError(
        "tampered",
        `entry ${index} is not what the signed checkpoint covers. It or its proof was changed.`,
      );
    }
    this.#proved.splice(0, path.length, ...path);
    return leaf;
  }

  #climb(leaf: Uint8Array, index: number, proof: readonly string[], path: Proved[]): boolean {
    const { size, root } = this.#head;
    let node = leaf;
    let step = 0;
    for (let span = 1; span < size; span *= 2) {
      const position = Math.floor(index / span);
      const known = this.#proved[path.length];
      if (known?.position === position) return sameBytes(known.node, node) && endsAlike(proof, step, known);
      path.push({ position, node, proof, step });
      const onRight = position % 2 === 1;
      // The last node of a level may have no sibling.
      if (!onRight && (position + 1) * span >= size) continue;
      const sibling = fromBase64(proof[step] ?? "");
      if (sibling?.length !== 32) return false;
      node = joinNodes(this.#crypto, node, sibling, onRight);
      step += 1;
    }
    return step === proof.length && sameBytes(node, root);
  }
}

function endsAlike(proof: readonly string[], step: number, known: Proved): boolean {
  const shift = known.step - step;
  return (
    proof.length + shift === known.proof.length &&
    proof.every((hash, place) => place < step || hash === known.proof[place + shift])
  );
}
