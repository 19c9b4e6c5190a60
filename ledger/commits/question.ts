// What a commit's proof asks of the log. A bundle's statement holds it, so it is pure. docs/reference/commits.md describes it.
import { isObject } from "../../proto/fields.js";

/** A file that differs between two commits. An id is absent where there was no file. */
export interface CommitFile {
  readonly path: string;
  readonly before?: string | undefined;
  readonly after?: string | undefined;
  readonly submodule?: true | undefined;
}

export interface TracedFile extends CommitFile {
  /** The digests of the vault's parts that hold the changes behind it. */
  readonly changes: readonly string[];
  /** How many changes at this path, in any repository, can no longer be read. */
  readonly unreadable?: number | undefined;
}

/** The difference between two commits. A first commit has no `base`. */
export interface Span<File = CommitFile> {
  readonly head: string;
  readonly base?: string | undefined;
  readonly files: readonly File[];
}

export interface CommitQuestion extends Span<TracedFile> {
  readonly type: "commit";
  readonly sessionIds: readonly string[];
}

export function describeSpan({ base, head }: Omit<Span, "files">): string {
  return base === undefined ? `the first commit, ${head.slice(0, 7)}` : `${base.slice(0, 7)}..${head.slice(0, 7)}`;
}

const isId = (value: unknown): boolean => typeof value === "string" && /^[0-9a-f]{40}([0-9a-f]{24})?$/.test(value);
const mayBeId = (value: unknown): boolean => value === undefined || isId(value);
const areTexts = (value: unknown): boolean => Array.isArray(value) && value.every((item) => typeof item === "string");

function isTracedFile(file: unknown): boolean {
  if (!isObject(file)) return false;
  const { path, before, after, changes, unreadable = 0 } = file;
  const hasIds = mayBeId(before) && mayBeId(after);
  return typeof path === "string" && hasIds && areTexts(changes) && Number.isSafeInteger(unreadable);
}

/** The check of each field, for the reader of a statement. */
export const commitQuestionFields = {
  head: isId,
  base: mayBeId,
  files: (files: unknown): boolean => Array.isArray(files) && files.every(isTracedFile),
  sessionIds: areTexts,
};
