// What Watch's own routes answer. The page checks both against the log's key before it shows them.
import type { EntryLine, HeaderLine } from "../../../ledger/bundle/lines.js";

export interface ProvedAction {
  readonly header: HeaderLine;
  readonly entries: readonly EntryLine[];
  /** A long run has thousands of notes, which bear on no verdict. */
  readonly notesLeftOut: number;
}

export type VaultReply =
  | { readonly state: "present"; readonly salt: string; readonly data: string }
  | { readonly state: "locked" | "erased" | "missing" | "tampered" };
