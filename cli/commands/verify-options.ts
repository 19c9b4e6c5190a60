import type { ProvedFile } from "../../ledger/commits/origin.js";
import type { CommitSession } from "../../ledger/commits/sessions.js";
import type { Raised } from "../../ledger/readable/marks.js";
import type { Report } from "../../ledger/verify/report.js";

export interface VerifyOptions {
  action?: string;
  agent?: string;
  input?: string;
  session?: string;
  all?: boolean;
  sinceCheckpoint?: string;
  bundle?: string;
  commit?: string;
  require?: string[];
  summary?: string;
  key?: string;
  replay?: string | true;
  show?: boolean;
  projections?: boolean;
  witness?: string[];
}

/** What a commit adds to a report. */
export interface ProvedCommit {
  readonly commit: { readonly head: string; readonly base: string | null };
  readonly files: readonly ProvedFile[];
  readonly sessions: readonly CommitSession[];
}

/** A report, and what it is about in words. */
export interface Verified {
  readonly report: Report;
  readonly subject: string;
  readonly commit?: ProvedCommit;
  /** Those that a bundle holds. */
  readonly alerts?: readonly Raised[];
  /** What `--show` adds: fields of the JSON document, and lines for a person. */
  readonly shown?: { readonly document: object; lines(): string[] };
}
