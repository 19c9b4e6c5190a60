import type { Home } from "../../infra/home.js";
import { type Evidence, openEvidence } from "../evidence.js";
import { describeCheckpoint } from "../proofs/checkpoint.js";
import { type ActionAnswer, answerAction, failedReport, type Report } from "./report.js";

export type ActionReport = Report & ActionAnswer;

export function verifyAction(home: Home, actionId: string, agent?: string): ActionReport {
  const report = verifying(home, (evidence) => answerAction(actionId, evidence.find.action(actionId), agent));
  return { ...noAction(actionId, agent), ...report };
}

/** What a report says of its action where a proof did not hold. */
export function noAction(actionId: string, agent?: string): Omit<ActionReport, keyof Report> {
  return { actionId, agent: agent ?? null, state: null, trust: null, entries: [] };
}

/** Answers a question from the home's proved entries, and fails closed if any proof does not hold. */
export function verifying<Answer extends Omit<Report, "checkpoint" | "checked" | "warnings">>(
  home: Home,
  answer: (evidence: Evidence) => Answer,
): Report | (Report & Answer) {
  let checkpoint: Report["checkpoint"] | undefined;
  try {
    const evidence = openEvidence(home);
    checkpoint = describeCheckpoint(evidence.checkpoint);
    return { ...answer(evidence), ...checksOf(evidence) };
  } catch (error) {
    return failedReport(error, checkpoint);
  }
}

/** What was checked in reading an answer. Ask afterwards, since only a lookup finds that the index is damaged. */
export function checksOf(evidence: Evidence): Pick<Report, "checkpoint" | "checked" | "warnings"> {
  const checkpoint = describeCheckpoint(evidence.checkpoint);
  const { bypassed } = evidence.find;
  const checked = [
    `the checkpoint of ${checkpoint.size} entries is signed by this log's key`,
    "each entry used is proved against that checkpoint",
    `no other entry bears on the answer, by ${bypassed ? "a scan of the log" : "the signed index and a scan of the newest entries"}`,
  ];
  return { checkpoint, checked, warnings: bypassed && checkpoint.size > 0 ? [indexWarning] : [] };
}

export const indexWarning = 'The index is missing or damaged, so lookups scan the log instead. Run "ledger rebuild".';
