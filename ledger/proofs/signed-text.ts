// What the auditor key signs: a line that gives the text's type and version, then a line of JSON.
// The first line keeps a signature on one type of text from passing for another.
import { canonicalJson } from "../../proto/canonical-json.js";
import { LedgerError } from "../../proto/errors.js";
import { openNote, type Signer, signNote, type Verifier } from "./note.js";
import type { Primitives } from "./primitives.js";

export function signText(type: string, body: object, ...signers: readonly Signer[]): string {
  return signNote(`evidence-ledger ${type} v1\n${canonicalJson(body)}\n`, signers);
}

/** Returns the JSON of a text of this type, once its signature is shown to hold. */
export function openText(crypto: Primitives, type: string, signed: string, auditor: Verifier): unknown {
  const [heading = "", json = ""] = openNote(crypto, signed, auditor, `the ${type}`).split("\n");
  if (heading === `evidence-ledger ${type} v1`) return JSON.parse(json);
  if (heading.startsWith(`evidence-ledger ${type} v`)) {
    throw new LedgerError("format_unsupported", `the ${type} is from a newer version. Upgrade evidence-ledger.`);
  }
  throw new LedgerError("tampered", `another signed text stands where the ${type} should be.`);
}
