import { createContext } from "preact";
import type { Verdict } from "../../../../../ledger/lifecycle/verdict.js";
import { recordWords } from "../../../../../ledger/readable/marks.js";

/** False while a file holds only under the key that it names itself. No record is called intact then. */
export const KeyConfirmed = createContext(true);

export function recordWord(verdict: Verdict, isConfirmed: boolean): string {
  return verdict === "verified" && !isConfirmed ? "unconfirmed" : recordWords[verdict];
}
