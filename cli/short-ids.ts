import { existsSync } from "node:fs";
import type { Home } from "../infra/home.js";
import { openEvidence } from "../ledger/evidence.js";
import { hasCode } from "../proto/errors.js";
import type { Subject } from "./subject.js";

/**
 * The whole of an id that a list printed short. Only the ledger's own ids are completed: a script that asks for the
 * proof of "job-1" must never get that of "job-10".
 */
export async function wholeId(home: Home, given: string, type: Subject["type"]): Promise<string> {
  if (!/^(ses|act|alr)_[0-9a-f]{4,31}$/.test(given)) return given;
  const { findSubject, subjectStarting } = await import("./subject.js");
  try {
    const found = existsSync(home.link)
      ? await subjectStarting(home, given, [type])
      : await findSubject(home, openEvidence(home), given, [type]);
    return found?.id ?? given;
  } catch (error) {
    // Any other fault is the caller's to find and report, as it would for a whole id.
    if (hasCode(error, "usage")) throw error;
    return given;
  }
}
