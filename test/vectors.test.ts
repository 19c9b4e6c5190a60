import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { signerOf } from "../ledger/keys/keyring.js";
import { native } from "../ledger/keys/native.js";
import { CompactRange } from "../ledger/log/compact-range.js";
import { hashLeaf } from "../ledger/log/hashing.js";
import { Log } from "../ledger/log/log.js";
import { openCheckpoint } from "../ledger/proofs/checkpoint.js";
import { checkConsistency, checkInclusion } from "../ledger/proofs/merkle.js";
import { openNote, parseVerifier } from "../ledger/proofs/note.js";
import { portable } from "../ledger/proofs/portable.js";
import { checkProof } from "../ledger/proofs/tlog-proof.js";
import { needData } from "./support/outside.js";

const text = (context: TestContext, path: string) => readFileSync(needData(context, `vectors/${path}`), "utf8");
const json = (context: TestContext, path: string) => JSON.parse(text(context, path));
const bytes = (base64: string) => Buffer.from(base64 ?? "", "base64");
const hex = (digits: string) => Buffer.from(digits, "hex");

test("the writer's tree gives the RFC 6962 roots", (context) => {
  const { leaves, roots } = json(context, "rfc6962/roots.json");
  const range = new CompactRange(0, () => new Uint8Array());
  const ours = [range.root(), ...leaves.map((leaf: string) => range.append(hashLeaf(hex(leaf))) ?? range.root())];
  expect(ours.map((root) => root.toString("hex"))).toEqual(roots);
});

test("the RFC 6962 inclusion cases pass and fail as they should", (context) => {
  const cases = json(context, "rfc6962/inclusion.json");
  const holds = (one: any) =>
    checkInclusion(portable, bytes(one.leafHash), one.leafIdx, (one.proof ?? []).map(bytes), {
      size: one.treeSize,
      root: bytes(one.root),
    });
  expect(cases).toHaveLength(98);
  expect(cases.filter(holds)).toEqual(cases.filter((one: any) => !one.wantErr));
});

test("the RFC 6962 consistency cases pass and fail as they should", (context) => {
  const cases = json(context, "rfc6962/consistency.json");
  const holds = (one: any) =>
    checkConsistency(portable, { size: one.size1, root: bytes(one.root1) }, (one.proof ?? []).map(bytes), {
      size: one.size2,
      root: bytes(one.root2),
    });
  expect(cases).toHaveLength(98);
  expect(cases.filter(holds)).toEqual(cases.filter((one: any) => !one.wantErr));
});

test("signing and both verifiers agree with RFC 8032", (context) => {
  for (const { priv, pub, msg, sig } of json(context, "ed25519/rfc8032-ed25519.json")) {
    expect(signerOf("example", hex(priv)).sign(hex(msg))).toEqual(hex(sig));
    for (const crypto of [native, portable]) {
      expect(crypto.verifyEd25519(hex(sig), hex(msg), hex(pub))).toBe(true);
      expect(crypto.verifyEd25519(hex(sig), hex(`${msg}00`), hex(pub))).toBe(false);
    }
  }
});

test.for(["c2sp", "go"])("the %s example note opens, and does not once it is edited", (name, context) => {
  const note = text(context, `signed-note/${name}-example.note`);
  const verifier = parseVerifier(portable, text(context, `signed-note/${name}-example.vkey`));
  expect(openNote(portable, note, verifier, "it")).toBe(note.slice(0, note.lastIndexOf("\n\n") + 1));
  expect(() => openNote(portable, `x${note}`, verifier, "it")).toThrow("does not hold");
});

test("a cosigned proof from other tools checks", (context) => {
  const verifier = parseVerifier(portable, text(context, "cosigned-proof/log.vkey"));
  const check = (entry: string) =>
    checkProof(portable, text(context, "cosigned-proof/entry.tlog-proof"), Buffer.from(entry), verifier);
  expect(check(text(context, "cosigned-proof/entry"))).toMatchObject({ index: 9, checkpoint: { size: 600 } });
  expect(() => check("another")).toThrow("entry 9 is not what");
});

test("Tessera's own log reads, and extends each of its checkpoints", (context) => {
  const folder = needData(context, "vectors/tessera-log");
  const verifier = parseVerifier(portable, text(context, "tessera-log/vkey"));
  const checkpointAt = (size: number) =>
    openCheckpoint(portable, readFileSync(join(folder, `checkpoint.${size}`), "utf8"), verifier);
  const head = checkpointAt(15);
  const log = new Log(folder, head);
  for (let size = 1; size <= 15; size += 1) {
    expect(checkConsistency(portable, checkpointAt(size), log.consistencyProof(size, 15), head)).toBe(true);
  }
});
