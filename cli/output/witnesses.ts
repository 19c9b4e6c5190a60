import type { WitnessState } from "../../ledger/witness/state.js";
import { counted, plain } from "./terminal.js";

/** How a witness stands, for a person. */
export function witnessStatus({ size, cosignedAt, error }: WitnessState): string {
  const last = cosignedAt
    ? `cosigned ${counted(size, "entry", "entries")} at ${cosignedAt}`
    : "has cosigned nothing yet";
  return plain(error ? `${last}; failing since ${error.since}: ${error.message}` : last);
}
