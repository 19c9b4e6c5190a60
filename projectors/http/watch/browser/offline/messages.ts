// What the page asks of its worker, which does all the verifying and holds the entries.
import type { Row } from "../../../../../ledger/bundle/lines.js";
import type { BundleReport } from "../../../../../ledger/bundle/verify.js";
import type { Raised } from "../../../../../ledger/readable/marks.js";
import type { ActionAnswer, TimelineEntry } from "../../../../../ledger/verify/report.js";
import type { ActionRow, Chosen } from "../shared/action-list.js";
import type { Told } from "../shared/told.js";

export interface Trust {
  /** Empty until the reader gives one. The bundle is then checked against the key that it claims. */
  readonly key: string;
  readonly witnesses: readonly string[];
}

export interface Examined {
  /** Without the long lists, which are fetched a page at a time. */
  readonly report: Omit<BundleReport, "actions" | "entries">;
  readonly rows: readonly Row[];
  readonly alerts: readonly Raised[];
  readonly looseCount: number;
  readonly sessionCount: number;
  /** The roles of the content that it discloses. */
  readonly roles: readonly (string | undefined)[];
}

export interface ListFilter {
  readonly text: string;
  readonly verdict: string;
  readonly start: number;
}

export const rowsAtOnce = 100;
export const sessionsAtOnce = 25;

export interface Calls {
  verify(asked: Trust & { file: Blob }): Examined;
  list(filter: ListFilter): { rows: ActionRow[]; total: number };
  action(chosen: Chosen): ActionAnswer;
  /** The entries that belong to no action. */
  loose(asked: null): TimelineEntry[];
  sessions(start: number): { sessionId: string; agent: string; startedAt: string; prompt: string | undefined }[];
  /** The session at this place in that list. */
  story(place: number): Told | undefined;
  content(digest: string): Uint8Array | undefined;
}

export type Asked<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
export type Answer<Name extends keyof Calls> = ReturnType<Calls[Name]>;
