// Where a commit's file came from, given the changes behind it. It is pure, so a bundle's reader gives the same answer.
import type { Entry } from "../../proto/entry.js";
import { type FileChange, unreadId } from "./change.js";
import type { CommitFile, TracedFile } from "./question.js";

/** Those that need a reviewer's eye come first. */
export const origins = ["unrecorded", "mixed", "agent"] as const;
export type Origin = (typeof origins)[number];

/** A change, with the note that refers to it and the digest of its part. */
export interface Recorded {
  readonly change: FileChange;
  readonly note: Entry;
  readonly digest: string;
}

export const caveats = {
  built_on_unrecorded: "the calls built on a change that no recorded call made",
  overlapping_calls: "another call was open too, and may have made the change",
  call_unconfirmed: "a call's start or end was not seen, so somebody else may have made the change",
  content_unread: "a version was too large to be given an id, or could not be read",
  changes_unreadable: "changes to a file with this path were erased, or are missing from the vault",
  submodule: "it is a submodule, whose commits are verified inside it",
} as const;
export type Caveat = keyof typeof caveats;

/** One of `files` in the JSON of `verify --commit`, so a field is added and never changed. */
export interface ProvedFile {
  readonly path: string;
  readonly origin: Origin;
  readonly actionIds: readonly string[];
  readonly status: "added" | "modified" | "deleted";
  readonly before: string | null;
  readonly after: string | null;
  readonly caveats: readonly Caveat[];
}

/** `behind` is in log order. */
export function proveFile(file: TracedFile, behind: readonly Recorded[]): ProvedFile {
  const { path, before = null, after = null } = file;
  const changes = behind.map(({ change }) => change);
  const isExact = changes.some((change) => leaves(change, file.after) && !change.unsure);
  const applies: Record<Caveat, boolean> = {
    built_on_unrecorded: isExact && !isUnbroken(file, changes),
    overlapping_calls: changes.some(({ shared }) => shared),
    call_unconfirmed: changes.some(({ unsure }) => unsure),
    content_unread: !isExact && changes.some((change) => change.after === unreadId),
    changes_unreadable: !isExact && (file.unreadable ?? 0) > 0,
    submodule: file.submodule === true,
  };
  return {
    path,
    origin: isExact ? "agent" : changes.length > 0 ? "mixed" : "unrecorded",
    actionIds: [...new Set(behind.flatMap(({ note }) => note.event.actionId ?? []))],
    status: before === null ? "added" : after === null ? "deleted" : "modified",
    before,
    after,
    caveats: Object.keys(caveats)
      .filter(isCaveat)
      .filter((caveat) => applies[caveat]),
  };
}

/** The ids that git may store a change's result under. */
export function resultsOf({ after, alike = [] }: FileChange): (string | undefined)[] {
  return after === unreadId ? [] : [after, ...alike];
}

export function leaves(change: FileChange, id: string | undefined): boolean {
  return resultsOf(change).includes(id);
}

/** Whether these changes alone lead from a file's old content to its new. */
export function isUnbroken({ before, after }: CommitFile, changes: readonly FileChange[]): boolean {
  const reached = new Set([before]);
  for (const change of changes) if (reached.has(change.before)) for (const id of resultsOf(change)) reached.add(id);
  return reached.has(after);
}

function isCaveat(name: string): name is Caveat {
  return name in caveats;
}
