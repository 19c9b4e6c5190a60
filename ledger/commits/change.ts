// The stored form of one file's change. Each file has its own vault part, so that a commit's bundle can disclose just
// that file. This module is pure, so a browser can use it. docs/reference/formats.md describes the bytes.
import { isObject } from "../../proto/fields.js";
import { parsedJson } from "../../proto/json.js";

export const changeRole = "change";

/** The causes of the notes that observing files gives. */
export const changeCauses = {
  /** Under a call that may write, whether or not it changed anything. */
  observed: "files_observed",
  /** Under a call whose changes are not all known. Its name is an `ObservationFault`. */
  unobserved: "files_unobserved",
  /** In a session, for what changed while no call could have done it. */
  outside: "files_changed_outside",
  /** A security note under a call that changed a protected file without naming it. */
  unnamed: "file_unnamed",
} as const;

/** Stands for the id of a file that was too large or could not be read. */
export const unreadId = "unread";

/** How many hex digits of a commit's id a change keeps. */
export const anchorDigits = 12;

/** `git` is for content that a call only took from an existing commit, as a pull or a checkout does. */
const makers = ["call", "git", "outside"] as const;

export interface FileChange {
  /** From the top of the repository. */
  readonly path: string;
  /** Git's ids of its content. One is absent where there was no file. */
  readonly before?: string | undefined;
  readonly after?: string | undefined;
  /** Other ids that git may store the new content under: with its line ends converted, or as an LFS pointer. */
  readonly alike?: readonly string[] | undefined;
  /** The id that git's index had for the path beforehand. */
  readonly staged?: string | undefined;
  readonly by: (typeof makers)[number];
  /** Another call was open too, and may be the one that did it. */
  readonly shared?: boolean | undefined;
  /** The call's start or end was not seen, so somebody else may have done it. */
  readonly unsure?: boolean | undefined;
  /** The commit that was checked out, and then a few of its ancestors. They tell one repository from another. */
  readonly anchors: readonly string[];
}

export function encodeChange({ alike, shared, unsure, ...change }: FileChange): string {
  const flags = { shared: shared || undefined, unsure: unsure || undefined };
  return JSON.stringify({ ...change, alike: alike?.length ? alike : undefined, ...flags, v: 1 });
}

/** Nothing if the bytes are not a change. */
export function decodeChange(bytes: Uint8Array): FileChange | undefined {
  const value = parsedJson(bytes);
  const by = isObject(value) && makers.find((maker) => maker === value.by);
  if (!by || typeof value.path !== "string") return undefined;
  const text = (field: unknown): string | undefined => (typeof field === "string" ? field : undefined);
  const texts = (field: unknown): string[] => (Array.isArray(field) ? field.flatMap((item) => text(item) ?? []) : []);
  return {
    path: value.path,
    before: text(value.before),
    after: text(value.after),
    alike: texts(value.alike),
    staged: text(value.staged),
    by,
    shared: value.shared === true,
    unsure: value.unsure === true,
    anchors: texts(value.anchors),
  };
}
