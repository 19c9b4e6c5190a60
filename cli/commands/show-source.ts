import type { OpenPart } from "../../ledger/details/steps.js";
import type { JudgedSession } from "../../ledger/verify/judge-session.js";
import type { Entry } from "../../proto/entry.js";
import type { Subject } from "../subject.js";

/** Where `show` reads: this home's log, or a team's server. Whatever it gives has been proved. */
export interface ShowSource {
  find(given: string): Promise<Subject | undefined>;
  session(id: string): Promise<JudgedSession>;
  /** Every entry with this action id. */
  action(id: string): Promise<Entry[]>;
  /** Opens the details of these entries. */
  parts(entries: readonly Entry[]): Promise<OpenPart>;
}
