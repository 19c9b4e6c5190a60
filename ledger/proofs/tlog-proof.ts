// C2SP tlog-proof: an entry's index and inclusion proof, with the checkpoint that they lead to.
import { fromBase64, toBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { type Checkpoint, openCheckpoint } from "./checkpoint.js";
import type { KeyChain } from "./key-chain.js";
import { checkInclusion, leafHash } from "./merkle.js";
import type { Verifier } from "./note.js";
import type { Primitives } from "./primitives.js";

const firstLine = "c2sp.org/tlog-proof@v1";

export function formatProof(index: number, proof: readonly Uint8Array[], checkpoint: Checkpoint): string {
  return [firstLine, `index ${index}`, ...proof.map(toBase64), "", checkpoint.note].join("\n");
}

/** Checks that `entry` is in the log of these keys, and says where. */
export function checkProof(
  crypto: Primitives,
  text: string,
  entry: Uint8Array,
  keys: Verifier | KeyChain,
): { index: number; checkpoint: Checkpoint } {
  const divide = text.indexOf("\n\n");
  const [first, ...rest] = text.slice(0, divide).split("\n");
  const [indexLine = "", ...hashes] = rest[0]?.startsWith("extra ") ? rest.slice(1) : rest;
  if (divide < 0 || first !== firstLine || !/^index (0|[1-9]\d*)$/.test(indexLine)) {
    throw new LedgerError("tampered", "the proof is malformed. Ask for a new copy.");
  }
  const index = Number(indexLine.slice("index ".length));
  const checkpoint = openCheckpoint(crypto, text.slice(divide + 2), keys);
  requireInclusion(crypto, entry, index, hashes, checkpoint);
  return { index, checkpoint };
}

/** Checks an inclusion proof, given in base64, against a checkpoint that is already trusted. Returns the leaf's hash. */
export function requireInclusion(
  crypto: Primitives,
  entry: Uint8Array,
  index: number,
  proof: readonly string[],
  checkpoint: Checkpoint,
): Uint8Array {
  const leaf = leafHash(crypto, entry);
  const hashes = proof.map((hash) => fromBase64(hash) ?? new Uint8Array());
  if (checkInclusion(crypto, leaf, index, hashes, checkpoint)) return leaf;
  throw new LedgerError(
    "tampered",
    `entry ${index} is not what the signed checkpoint covers. It or its proof was changed.`,
  );
}
