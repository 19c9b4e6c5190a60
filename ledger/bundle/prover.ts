import { native } from "../keys/native.js";
import { type NodeReader, siblingHash } from "../proofs/merkle.js";

/** The part of a proof from one height upwards. Every leaf under the node at `position` shares it. */
interface Upper {
  readonly position: number;
  readonly proof: readonly string[];
}

/**
 * Makes many inclusion proofs for one tree, in base64. Neighbours share most of their path, so only the steps below
 * the point where a proof meets the last one are computed: about two an entry, at any size of log.
 */
export class InclusionProver {
  readonly #read: NodeReader;
  readonly #size: number;
  /** The last proof's parts, by height. */
  readonly #last: Upper[] = [];

  constructor(read: NodeReader, size: number) {
    this.#read = read;
    this.#size = size;
  }

  prove(index: number): readonly string[] {
    return this.#from(index, 0, 1);
  }

  #from(position: number, height: number, span: number): readonly string[] {
    if (span >= this.#size) return [];
    const last = this.#last[height];
    if (last?.position === position) return last.proof;
    const above = this.#from(Math.floor(position / 2), height + 1, 2 * span);
    const sibling = siblingHash(native, this.#read, position, span, this.#size);
    const proof = sibling ? [base64(sibling), ...above] : above;
    this.#last[height] = { position, proof };
    return proof;
  }
}

export function base64(bytes: Uint8Array): string {
  return (Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes)).toString("base64");
}
