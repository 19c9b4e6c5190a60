import { httpRequest } from "../../infra/http-client.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { native } from "../keys/native.js";
import type { Log } from "../log/log.js";
import type { Checkpoint } from "../proofs/checkpoint.js";
import { parseNote } from "../proofs/note.js";
import { type Cosignature, cosignatureIn } from "./cosignature.js";
import { formatRequest } from "./protocol.js";
import type { WitnessAddress } from "./records.js";

export interface Asking {
  readonly witness: WitnessAddress;
  readonly log: Log;
  readonly checkpoint: Checkpoint;
  /** The size that the witness is thought to hold. A wrong guess costs one more request. */
  readonly oldSize: number;
  readonly signal: AbortSignal;
}

const maxReplyBytes = 64 * 1024;

/**
 * Has a witness cosign a checkpoint. It throws `tampered` if the witness knows another history, `rollback` if it
 * knows a longer one, `untrusted_key` if it lacks the log's key, and `witness_unavailable` otherwise.
 */
export async function askWitness({ witness, log, checkpoint, oldSize, signal }: Asking): Promise<Cosignature> {
  const { name } = witness.verifier;
  let held = oldSize > checkpoint.size ? 0 : oldSize;
  // A command and the ledger may both be asking, so the witness can move between two requests.
  for (let attempt = 0; attempt < 4; attempt += 1) {
    const request = formatRequest({ oldSize: held, proof: log.consistencyProof(held, checkpoint.size), checkpoint });
    const { status, body } = await post(witness, request, signal);
    if (status === 200) return cosignatureOf(witness, checkpoint, body);
    const stated = status === 409 && /^\d{1,15}\n?$/.test(body) ? Number(body) : undefined;
    // Some witnesses answer 409 with our own size for another root at that size.
    if (status === 422 || stated === held) {
      throw new LedgerError(
        "tampered",
        `the witness ${name} refuses to cosign: the log's first ${held} entries are not those that it saw. History was rewritten.`,
      );
    }
    if (status === 403 || status === 404) {
      throw new LedgerError(
        "untrusted_key",
        `the witness ${name} does not know this log's key, or is not at ${witness.url} (HTTP ${status}). Give it what "ledger keys show" prints.`,
      );
    }
    if (stated === undefined) throw unavailable(witness, `HTTP ${status}`);
    if (stated > checkpoint.size) {
      throw new LedgerError(
        "rollback",
        `the witness ${name} refuses to cosign: it saw ${stated} entries, and the log has only ${checkpoint.size}. The log was put back to an older copy.`,
      );
    }
    held = stated;
  }
  throw unavailable(witness, "its size keeps changing");
}

async function post(
  witness: WitnessAddress,
  body: string,
  signal: AbortSignal,
): Promise<{ status: number; body: string }> {
  try {
    const headers = { "content-type": "text/plain; charset=utf-8" };
    const reply = await httpRequest(`${witness.url}/add-checkpoint`, { headers, body, signal, maxReplyBytes });
    return { status: reply.status, body: reply.body.toString() };
  } catch (error) {
    throw unavailable(witness, messageOf(error));
  }
}

function cosignatureOf(witness: WitnessAddress, checkpoint: Checkpoint, lines: string): Cosignature {
  try {
    const signed = checkpoint.note + lines;
    const cosignature = cosignatureIn(native, signed, witness.verifier);
    // A blank line in the reply would make another text the one that is signed.
    if (cosignature && parseNote(signed).text === parseNote(checkpoint.note).text) return cosignature;
  } catch {
    // A bad reply says nothing about the log.
  }
  throw unavailable(witness, "its reply is not a cosignature by the key that it was added with");
}

function unavailable({ verifier, url }: WitnessAddress, cause: string): LedgerError {
  return new LedgerError(
    "witness_unavailable",
    `the witness ${verifier.name} did not cosign (${cause}). Check that it runs at ${url}.`,
  );
}
