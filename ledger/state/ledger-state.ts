import type { LedgerError } from "../../proto/errors.js";
import type { RecordFold } from "./record.js";

/** The state of one fold, kept current. */
export interface Live<State> {
  /** Resolves at once, except before the first records have come. Rejects if they cannot be had. */
  current(): Promise<State>;
}

/** The policy, freezes, leases, approvals and installs in force, as an edge knows them. */
export interface LedgerState {
  follow<State>(fold: RecordFold<State>): Live<State>;
  /** Takes in whatever the ledger has logged by now. Rejects if the ledger is out of reach. */
  refresh(): Promise<void>;
  /** Why a gate must not rely on this state, if it may be out of touch with the ledger for only so long. */
  doubt(offlineMillis: number): Promise<LedgerError | undefined>;
}
