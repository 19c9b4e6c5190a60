import type { Home } from "../../infra/home.js";
import type { Evidence } from "../../ledger/evidence.js";
import { gatherCosignatures } from "../../ledger/witness/gather.js";
import { say } from "../output/terminal.js";

/** The evidence, with the witnesses' cosignatures on its checkpoint. It says which are missing. */
export async function witnessedEvidence(home: Home): Promise<Evidence> {
  const { evidence, failures } = await gatherCosignatures(home);
  for (const { message } of failures.values()) say(`The checkpoint lacks a cosignature: ${message}`);
  return evidence;
}
