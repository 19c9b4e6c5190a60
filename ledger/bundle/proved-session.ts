import type { Entry } from "../../proto/entry.js";
import { hookInstallFold } from "../state/installs.js";
import { foldRecords } from "../state/record.js";
import { type JudgedSession, judgeSession } from "../verify/judge-session.js";

/** Judges a session from entries that a reader has proved, in log order. The records of its hooks are among them. */
export function judgeProved(sessionId: string, entries: readonly Entry[]): JudgedSession {
  return judgeSession(sessionId, entries, foldRecords(hookInstallFold, entries));
}
