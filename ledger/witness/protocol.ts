// C2SP tlog-witness: the add-checkpoint request, and the rule by which a witness answers it.
import { fromBase64, toBase64 } from "../../proto/base64.js";
import { messageOf } from "../../proto/errors.js";
import { type Checkpoint, openCheckpoint, peekCheckpoint } from "../proofs/checkpoint.js";
import type { ChainKey } from "../proofs/key-chain.js";
import { checkConsistency, type TreeHead } from "../proofs/merkle.js";
import { parseNote, signaturesBy, signedBy } from "../proofs/note.js";
import { type Primitives, sameBytes } from "../proofs/primitives.js";

export interface AddCheckpoint {
  readonly oldSize: number;
  readonly proof: readonly Uint8Array[];
  readonly checkpoint: Checkpoint;
}

/** On 200, the checkpoint has only the signatures that were checked. */
export type Ruling =
  | { readonly status: 200; readonly checkpoint: Checkpoint }
  | { readonly status: 400 | 403 | 404 | 409 | 422; readonly body: string };

const maxProofLines = 63;

export function formatRequest({ oldSize, proof, checkpoint }: AddCheckpoint): string {
  return [`old ${oldSize}`, ...proof.map(toBase64), "", checkpoint.note].join("\n");
}

export function parseRequest(body: string): AddCheckpoint | undefined {
  const divide = body.indexOf("\n\n");
  const [first = "", ...lines] = body.slice(0, divide).split("\n");
  const proof = lines.map(fromBase64).filter((hash): hash is Uint8Array => hash?.length === 32);
  const isSound = /^old (0|[1-9]\d{0,14})$/.test(first) && proof.length === lines.length;
  if (divide < 0 || !isSound || proof.length > maxProofLines) return undefined;
  try {
    return { oldSize: Number(first.slice("old ".length)), proof, checkpoint: peekCheckpoint(body.slice(divide + 2)) };
  } catch {
    return undefined;
  }
}

/** Decides on a request, given the keys that the witness trusts and the last tree that it cosigned for that log. */
export function ruleOn(
  crypto: Primitives,
  { oldSize, proof, checkpoint }: AddCheckpoint,
  trusted: readonly ChainKey[],
  latest: TreeHead | undefined,
): Ruling {
  const keys = trusted.filter(({ verifier }) => verifier.name === checkpoint.origin);
  if (keys.length === 0) return { status: 404, body: "this witness does not follow that log\n" };
  const note = parseNote(checkpoint.note);
  const signers = keys
    .filter(
      ({ verifier, until = checkpoint.size }) => checkpoint.size <= until && signaturesBy(note, verifier).length > 0,
    )
    .map(({ verifier }) => verifier);
  if (signers.length === 0) return { status: 403, body: "no key that this witness trusts signed the checkpoint\n" };
  try {
    for (const verifier of signers) openCheckpoint(crypto, checkpoint.note, verifier);
  } catch (error) {
    return { status: 403, body: `${messageOf(error)}\n` };
  }

  const old = latest ?? { size: 0, root: crypto.sha256(new Uint8Array()) };
  if (oldSize > checkpoint.size) return { status: 400, body: "the old size is past the checkpoint's\n" };
  if (oldSize !== old.size) return { status: 409, body: `${old.size}\n` };
  const extendsOld =
    oldSize === 0
      ? proof.length === 0 && (checkpoint.size > 0 || sameBytes(checkpoint.root, old.root))
      : checkConsistency(crypto, old, proof, checkpoint);
  if (!extendsOld) return { status: 422, body: "the checkpoint does not extend the one last cosigned\n" };
  return { status: 200, checkpoint: { ...checkpoint, note: signedBy(checkpoint.note, signers) } };
}
