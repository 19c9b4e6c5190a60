import { type ErrorCode, LedgerError, messageOf } from "../proto/errors.js";
import { isObject } from "../proto/fields.js";

const notYours = "Run this as the user who owns it, or name another path";

/** The system's refusals that a person can mend. */
const remedies: Readonly<Record<string, readonly [ErrorCode, string]>> = {
  EACCES: ["file_unreadable", notYours],
  EPERM: ["file_unreadable", notYours],
  EISDIR: ["file_unreadable", "That path is a folder. Name a file"],
  ENOTDIR: ["file_unwritable", "A part of that path is a file. Name a folder"],
  EEXIST: ["file_unwritable", "Something else is there. Move it, or name another path"],
  EROFS: ["file_unwritable", "Copy it to a disk that can be written, or name another path"],
  ENOSPC: ["file_unwritable", "Make room on that disk"],
  EDQUOT: ["file_unwritable", "Make room on that disk"],
};

/** What a command reports for whatever it threw. */
export function failureOf(thrown: unknown): LedgerError {
  const known = isObject(thrown) && "syscall" in thrown ? remedies[String(thrown.code)] : undefined;
  if (!known) return LedgerError.of(thrown);
  const [code, remedy] = known;
  return new LedgerError(code, `${messageOf(thrown)}. ${remedy}.`, { cause: thrown });
}
