import { expect, test } from "vitest";
import { signerOf } from "../keys/keyring.js";
import { native } from "../keys/native.js";
import { signCheckpoint } from "../proofs/checkpoint.js";
import { joinNodes, leafHash, type NodeReader, proveConsistency, rootAt } from "../proofs/merkle.js";
import { parseNote } from "../proofs/note.js";
import { cosign, cosignatureAlgorithm, cosignatureIn, parseWitnessKey } from "./cosignature.js";
import { formatRequest, parseRequest, ruleOn } from "./protocol.js";
import { parseWitnessUrl } from "./records.js";

const key = signerOf("log.example", new Uint8Array(32).fill(1));
const stranger = signerOf("log.example", new Uint8Array(32).fill(2));
const witness = signerOf("witness.example", new Uint8Array(32).fill(3), cosignatureAlgorithm);

function history(salt: number): NodeReader {
  const node: NodeReader = (height, index) =>
    height === 0
      ? leafHash(native, Uint8Array.of(salt, index))
      : joinNodes(native, node(height - 1, 2 * index), node(height - 1, 2 * index + 1), false);
  return node;
}
const [honest, rewritten] = [history(0), history(1)];

function request(oldSize: number, size: number, { read = honest, signers = [key], origin = "log.example" } = {}) {
  const checkpoint = signCheckpoint(origin, { size, root: rootAt(native, read, size) }, signers);
  return { oldSize, proof: oldSize > size ? [] : proveConsistency(native, read, oldSize, size), checkpoint };
}
const seen = request(0, 5).checkpoint;
const empty = signCheckpoint("log.example", { size: 0, root: new Uint8Array(32) }, [key]);
const edited = { ...request(5, 9), checkpoint: { ...request(5, 9).checkpoint } };
edited.checkpoint.note = edited.checkpoint.note.replace("\n9\n", "\n8\n");

test.for([
  ["a first checkpoint", request(0, 5), undefined, 200],
  ["a tree that extends the last", request(5, 9), seen, 200],
  ["the same tree again", request(5, 5), seen, 200],
  ["an unknown signature beside a trusted one", request(5, 9, { signers: [stranger, key] }), seen, 200],
  ["an old size past the checkpoint", request(5, 3), seen, 400],
  ["only an unknown signature", request(5, 9, { signers: [stranger] }), seen, 403],
  ["a signature that does not hold", edited, seen, 403],
  ["an unknown log", request(0, 5, { origin: "other.example" }), undefined, 404],
  ["a stale old size", request(0, 9), seen, 409],
  ["a rewritten history", request(5, 9, { read: rewritten }), seen, 422],
  ["another root at the same size", request(5, 5, { read: rewritten }), seen, 422],
  ["a proof from size zero", { ...request(5, 9), oldSize: 0 }, undefined, 422],
  ["an empty tree with a wrong root", { oldSize: 0, proof: [], checkpoint: empty }, undefined, 422],
] as const)("a witness answers %s as the specification says", ([, asked, latest, status]) => {
  const parsed = parseRequest(formatRequest(asked));
  expect(parsed && ruleOn(native, parsed, [key], latest).status).toBe(status);
});

test("a witness that knows a key to be retired takes nothing larger from it", () => {
  const retired = [{ verifier: key.verifier, until: 7 }];
  expect([7, 8].map((size) => ruleOn(native, request(5, size), retired, seen).status)).toEqual([200, 403]);
});

test("a malformed request is not parsed", () => {
  const good = formatRequest(request(5, 9));
  const longProof = formatRequest({ ...request(5, 9), proof: Array(64).fill(new Uint8Array(32)) });
  for (const bad of ["", good.replace("old 5", "old 05"), good.replace("=\n", "\n"), good.slice(0, -1), longProof])
    expect(parseRequest(bad)).toBeUndefined();
});

test("a cosignature holds for its own checkpoint and no other", () => {
  const line = cosign(parseNote(seen.note).text, witness, 1_700_000_000);
  expect(cosignatureIn(native, seen.note + line, witness.verifier)).toEqual({ time: "2023-11-14T22:13:20.000Z", line });
  expect(cosignatureIn(native, seen.note, witness.verifier)).toBeUndefined();
  expect(() => cosignatureIn(native, request(0, 6).checkpoint.note + line, witness.verifier)).toThrow(/does not hold/);
  expect(() => parseWitnessKey(native, key.verifier.text)).toThrow(/not a witness's/);
});

test("a witness's address is reduced to its prefix, and may hold no secret", () => {
  for (const url of ["https://w.example/a", " https://w.example/a/ ", "https://w.example/a/add-checkpoint"])
    expect(parseWitnessUrl(url)).toBe("https://w.example/a");
  for (const url of ["w.example:3214", "file:///w", "https://me:secret@w.example", "https://w.example/?token=1"])
    expect(() => parseWitnessUrl(url)).toThrow(/address/);
});
