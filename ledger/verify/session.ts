import type { Home } from "../../infra/home.js";
import type { Entry } from "../../proto/entry.js";
import { sessionEntries } from "../coverage/client-sessions.js";
import type { Coverage, CoveredCall } from "../coverage/coverage.js";
import { sessionPseudonym } from "../digests.js";
import { type Evidence, readRecords } from "../evidence.js";
import { firstOf } from "../lifecycle/action.js";
import { countVerdicts, type Verdict } from "../lifecycle/verdict.js";
import { hookInstallFold } from "../state/installs.js";
import { verifying } from "./action.js";
import { type JudgedSession, judgeSession } from "./judge-session.js";
import type { ActionSummary, Report } from "./report.js";

export interface SessionReport extends Report {
  readonly sessionId: string;
  readonly counts: Record<Verdict, number>;
  readonly actions: readonly ActionSummary[];
  /** How many tool calls the cross-check put in each class. */
  readonly coverage: Record<Coverage, number>;
}

export function verifySession(home: Home, id: string): SessionReport {
  const report = verifying(home, (evidence) => {
    const sessionId = resolveSession(evidence, id);
    const { verdict, reasons, findings, calls, ...session } = readSession(evidence, sessionId);
    const actions = session.actions.map((action): ActionSummary => {
      const { actionId, agent, state = null } = action;
      const name = firstOf(action, (event) => event.name) ?? null;
      return { actionId, agent, name, state, verdict: action.verdict, reasons: action.reasons };
    });
    const counts = countVerdicts(actions);
    return { verdict, reasons, findings, sessionId, counts, actions, coverage: countCoverage(calls) };
  });
  return { sessionId: id, counts: countVerdicts([]), actions: [], coverage: countCoverage([]), ...report };
}

/** A session from a home's proved entries, by the id that the log knows it by. */
export function readSession(evidence: Pick<Evidence, "find">, sessionId: string): JudgedSession {
  const { find } = evidence;
  const bearing = new Map<number, Entry>();
  for (const entry of sessionEntries(find, sessionId)) bearing.set(entry.index, entry);
  for (const actionId of new Set([...bearing.values()].flatMap(({ event }) => event.actionId ?? [])))
    for (const entry of find.action(actionId)) bearing.set(entry.index, entry);
  const inOrder = [...bearing.values()].sort((left, right) => left.index - right.index);
  return judgeSession(sessionId, inOrder, readRecords(evidence, hookInstallFold));
}

function countCoverage(calls: readonly CoveredCall[]): Record<Coverage, number> {
  const counts = { corroborated: 0, unobserved: 0, unrequested: 0, not_comparable: 0 };
  for (const { coverage } of calls) counts[coverage] += 1;
  return counts;
}

/** The id that the log knows a session by: its pseudonym, or the id as given if a producer logged that. */
export function resolveSession({ checkpoint, find }: Evidence, id: string): string {
  const pseudonym = sessionPseudonym(checkpoint.origin, id);
  return find.session(pseudonym).next().done && !find.session(id).next().done ? id : pseudonym;
}
