import { fromBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { joinNodes, leafHash, type TreeHead } from "../proofs/merkle.js";
import { type Primitives, sameBytes } from "../proofs/primitives.js";

/** A node on the path of an earlier proof. That proof's hashes from `step` on lead from it to the root. */
interface Proved {
  readonly position: number;
  readonly node: Uint8Array;
  readonly proof: readonly string[];
  readonly step: number;
  readonly sibling: Uint8Array | undefined;
  readonly parent: Uint8Array;
}

/**
 * Checks many inclusion proofs against one tree. Neighbours share most of their path, so a proof is hashed only
 * until it meets the last one, and compared from there: about one hash an entry, at any size of log.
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
    path.forEach((proved, height) => {
      this.#proved[height] = proved;
    });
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
      const onRight = position % 2 === 1;
      // The last node of a level may have no sibling.
      if (!onRight && (position + 1) * span >= size) {
        path.push({ position, node, proof, step, sibling: undefined, parent: node });
        continue;
      }
      const sibling = fromBase64(proof[step] ?? "");
      if (sibling?.length !== 32) return false;
      // The last proof may have hashed this same pair, coming from its left node.
      const isKnownPair =
        onRight &&
        known?.position === position - 1 &&
        known.sibling &&
        sameBytes(known.sibling, node) &&
        sameBytes(known.node, sibling);
      const parent = isKnownPair ? known.parent : joinNodes(this.#crypto, node, sibling, onRight);
      path.push({ position, node, proof, step, sibling, parent });
      node = parent;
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
