import { expect, test } from "vitest";
import { toBase64 } from "../../proto/base64.js";
import { native } from "../keys/native.js";
import { joinNodes, leafHash, type NodeReader, proveInclusion, rootAt } from "../proofs/merkle.js";
import { InclusionChecker } from "./inclusion.js";
import { InclusionProver } from "./prover.js";

const entry = (index: number) => Uint8Array.of(index);
const node: NodeReader = (height, index) =>
  height === 0
    ? leafHash(native, entry(index))
    : joinNodes(native, node(height - 1, 2 * index), node(height - 1, 2 * index + 1), false);

test("after any entry of any small tree, a later entry passes with its own proof and with nothing else", () => {
  const other = toBase64(new Uint8Array(32));
  for (let size = 1; size <= 13; size += 1) {
    const head = { size, root: rootAt(native, node, size) };
    const proofs = Array.from({ length: size }, (_, index) => proveInclusion(native, node, index, size).map(toBase64));
    for (const [index, proof] of proofs.entries()) {
      for (let earlier = -1; earlier < index; earlier += 1) {
        const checker = new InclusionChecker(native, head);
        if (earlier >= 0) checker.require(entry(earlier), earlier, proofs[earlier] ?? []);
        const wrong = [
          [...proof, other],
          ...proof.flatMap((_, step) => [proof.with(step, other), proof.toSpliced(step, 1)]),
        ];
        for (const bad of wrong) expect(() => checker.require(entry(index), index, bad)).toThrow(/was changed/);
        expect(() => checker.require(entry(99), index, proof)).toThrow(/was changed/);
        for (const place of [-1, size, index + 1])
          expect(() => checker.require(entry(index), place, proof)).toThrow(/was changed/);
        expect(checker.require(entry(index), index, proof)).toEqual(node(0, index));
      }
    }
  }
});

test("a prover gives each entry the proof that it would have alone, whichever entries came before", () => {
  for (let size = 1; size <= 21; size += 1) {
    const prover = new InclusionProver(node, size);
    for (const stride of [1, 2, 5, size - 1]) {
      for (let count = 0; count < size; count += 1) {
        const index = (count * stride) % size;
        expect(prover.prove(index)).toEqual(proveInclusion(native, node, index, size).map(toBase64));
      }
    }
  }
});
