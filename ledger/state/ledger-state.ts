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
  /**
   * Returns an error if the gate must not rely on this state, as when the ledger has been out of reach for longer than
   * `offlineMillis`.
   */
  doubt(offlineMillis: number): Promise<LedgerError | undefined>;
}
