import type { Home } from "../../infra/home.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { type Alert, alertsOf } from "../alerts/alert.js";
import { sessionEntries } from "../coverage/client-sessions.js";
import type { Coverage, CoveredCall } from "../coverage/coverage.js";
import { machineOrigin, sessionPseudonym } from "../digests.js";
import { type Evidence, readRecords } from "../evidence.js";
import { firstOf } from "../lifecycle/action.js";
import { countVerdicts, type Verdict } from "../lifecycle/verdict.js";
import { hookInstallFold } from "../state/installs.js";
import { teamFold } from "../state/machines.js";
import { verifying } from "./action.js";
import { type JudgedSession, judgeSession } from "./judge-session.js";
import type { ActionSummary, Report } from "./report.js";

export interface SessionReport extends Report {
  readonly sessionId: string;
  readonly counts: Record<Verdict, number>;
  readonly actions: readonly ActionSummary[];
  /** How many tool calls the cross-check put in each class. */
  readonly coverage: Record<Coverage, number>;
  /** They have no bearing on the verdict, which is about the record. */
  readonly alerts: readonly Pick<Alert, "id" | "rule" | "severity">[];
}

export function verifySession(home: Home, id: string): SessionReport {
  const report = verifying(home, (evidence) => {
    const sessionId = resolveSession(evidence, id);
    return answerSession(sessionId, readSession(evidence, sessionId));
  });
  return { ...noSession(id), ...report };
}

export function answerSession(sessionId: string, { verdict, reasons, findings, calls, ...session }: JudgedSession) {
  const actions = session.actions.map((action): ActionSummary => {
    const { actionId, agent, state = null } = action;
    const name = firstOf(action, (event) => event.name) ?? null;
    return { actionId, agent, name, state, verdict: action.verdict, reasons: action.reasons };
  });
  const counts = countVerdicts(actions);
  const alerts = alertsOf(session.entries).map(({ id, rule, severity }) => ({ id, rule, severity }));
  return { verdict, reasons, findings, sessionId, counts, actions, coverage: countCoverage(calls), alerts };
}

/** What a report says of its session where a proof did not hold. */
export function noSession(sessionId: string): Omit<SessionReport, keyof Report> {
  return { sessionId, counts: countVerdicts([]), actions: [], coverage: countCoverage([]), alerts: [] };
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
export function resolveSession(evidence: Evidence, id: string, mayRead = (_: Entry) => true): string {
  const { checkpoint, find } = evidence;
  const isThere = (sessionId: string): boolean => {
    const first = find.session(sessionId).next();
    return !first.done && mayRead(first.value);
  };
  const pseudonym = sessionPseudonym(checkpoint.origin, id);
  // Each joined machine derives pseudonyms of its own from a raw id.
  const machines = pseudonym === id ? [] : [...readRecords(evidence, teamFold).machines.keys()];
  const found = [
    pseudonym,
    ...machines.map((machine) => sessionPseudonym(machineOrigin(checkpoint.origin, machine), id)),
  ].filter(isThere);
  if (found.length > 1)
    throw new LedgerError(
      "usage",
      `several machines have a session called ${id}. Give one of ${found.slice(0, 5).join(", ")}.`,
    );
  return found[0] ?? (isThere(id) ? id : pseudonym);
}
