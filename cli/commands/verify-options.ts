import type { Report } from "../../ledger/verify/report.js";

export interface VerifyOptions {
  action?: string;
  agent?: string;
  input?: string;
  session?: string;
  all?: boolean;
  sinceCheckpoint?: string;
  bundle?: string;
  key?: string;
  replay?: string | true;
  show?: boolean;
  projections?: boolean;
  witness?: string[];
}

/** A report, and what it is about in words. */
export interface Verified {
  readonly report: Report;
  readonly subject: string;
  /** What `--show` adds: fields of the JSON document, and lines for a person. */
  readonly shown?: { readonly document: object; lines(): string[] };
}
