// C2SP tlog-checkpoint: a signed note of a log's origin, size and root.
import { fromBase64, toBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { type KeyChain, keyAt } from "./key-chain.js";
import type { TreeHead } from "./merkle.js";
import { openNote, parseNote, type Signer, signNote, type Verifier } from "./note.js";
import type { Primitives } from "./primitives.js";

export interface Checkpoint extends TreeHead {
  readonly origin: string;
  /** The signed note, whole. */
  readonly note: string;
}

export function signCheckpoint(origin: string, { size, root }: TreeHead, signers: readonly Signer[]): Checkpoint {
  return { origin, size, root, note: signNote(`${origin}\n${size}\n${toBase64(root)}\n`, signers) };
}

/** Reads a checkpoint that a key, or the key of a chain in force at its size, signed for its own log. `what` names it in an error. */
export function openCheckpoint(
  crypto: Primitives,
  note: string,
  keys: Verifier | KeyChain,
  what = "the checkpoint",
): Checkpoint {
  const checkpoint = peekCheckpoint(note);
  const verifier = "publicKey" in keys ? keys : keyAt(keys, checkpoint.size);
  openNote(crypto, note, verifier, what);
  if (checkpoint.origin === verifier.name) return checkpoint;
  throw new LedgerError("untrusted_key", `${what} is of another log than ${verifier.name}. Use that log's key.`);
}

/** Reads a checkpoint without checking its signature. */
export function peekCheckpoint(note: string): Checkpoint {
  const [origin = "", size = "", encodedRoot = ""] = parseNote(note).text.split("\n");
  const root = fromBase64(encodedRoot);
  if (origin !== "" && /^(0|[1-9]\d{0,14})$/.test(size) && root?.length === 32)
    return { origin, size: Number(size), root, note };
  throw new LedgerError("tampered", "a checkpoint is malformed. It was changed or cut after signing.");
}

/** A checkpoint as JSON output shows it. */
export function describeCheckpoint({ origin, size, root }: Checkpoint): { origin: string; size: number; root: string } {
  return { origin, size, root: toBase64(root) };
}
