import type { Home } from "../../infra/home.js";
import { toBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { native } from "../keys/native.js";
import type { Verifier } from "../proofs/note.js";
import { describeWitnessed, requireCosignature, type Witnessed } from "../witness/cosignature.js";
import { gatherCosignatures } from "../witness/gather.js";
import type { Report } from "./report.js";

/** Throws unless each witness has cosigned a tree that holds all of the one reported on. */
export async function requireWitnesses(
  home: Home,
  report: Report,
  required: readonly Verifier[],
): Promise<Report & { witnesses?: readonly Witnessed[] }> {
  const { evidence, failures } = await gatherCosignatures(home, required);
  const { size, root } = report.checkpoint;
  if (size > evidence.checkpoint.size || toBase64(evidence.log.rootAt(size)) !== root)
    throw new LedgerError("tampered", "the log was replaced while it was being verified.");
  const witnesses = required.map((witness) => {
    const failure = failures.get(witness.text);
    if (failure?.code === "witness_unavailable") throw LedgerError.from("untrusted_key", failure.message);
    if (failure) throw failure;
    return requireCosignature(native, evidence.checkpoint.note, witness, 'Check that "ledger witness list" shows it');
  });
  return { ...report, witnesses, checked: [...report.checked, ...witnesses.map(describeWitnessed)] };
}
