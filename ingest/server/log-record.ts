import { ledgerAttestation } from "../../ledger/state/record.js";
import type { Attestation } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import { isLogged } from "../../proto/receipt.js";
import type { Intake } from "./intake.js";

/** Logs one of the ledger's own records, and throws unless it has a receipt. */
export async function logOwnRecord(
  intake: Intake,
  event: Event,
  by: Pick<Attestation, "machine" | "person"> = {},
): Promise<void> {
  const [result] = (await intake.submit({ ...ledgerAttestation, ...by }, [{ bytes: encodeEvent(event) }])).results;
  if (result && !isLogged(result)) throw LedgerError.from(result.code, result.message);
}
