// What Watch's own routes answer. The page checks entries and content against the log's key before it shows them.
import type { EntryLine, HeaderLine } from "../../../ledger/bundle/lines.js";
import { isDetailRole } from "../../../ledger/details/format.js";
import type { Scope } from "../../../ledger/state/leases.js";

export interface Heartbeat {
  readonly size: number;
  /** What the reader's link allows. */
  readonly scopes: readonly Scope[];
  /** The link is a person's sign-in. */
  readonly isSignIn: boolean;
  /** It changes whenever content that was read before may no longer be readable. */
  readonly vault: string;
}

export interface ProvedAction {
  readonly header: HeaderLine;
  readonly entries: readonly EntryLine[];
  /** A long run has thousands of notes, which bear on no verdict. */
  readonly notesLeftOut: number;
}

export function scopeToRead(role: string | undefined): Scope {
  return isDetailRole(role) ? "details:read" : "vault:read";
}

export type VaultReply =
  | { readonly state: "present"; readonly salt: string; readonly data: string }
  | { readonly state: "locked" | "erased" | "missing" | "tampered" };

/** Which entries a session's story is told from. */
export interface SessionIndexes {
  readonly sessionId: string;
  readonly indexes: readonly number[];
}

export const entriesAtOnce = 200;

export interface ProvedEntries {
  readonly header: HeaderLine;
  /** Each with its details, if it has any and the reader may see them. */
  readonly entries: readonly (EntryLine & { readonly details?: VaultReply })[];
}
