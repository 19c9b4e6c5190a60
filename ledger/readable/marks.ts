// The two marks that the terminal and the pages put on a session or an action. The record mark says whether the
// evidence holds, and the risk mark what the alerts say of the agent. A verdict's own name stays in JSON and SQL,
// because beside a harmful step a person reads "verified" as "safe".
import { type Alert, type Severity, severities } from "../alerts/alert.js";
import type { Story } from "../details/story.js";
import { type Reason, type Verdict, verdicts } from "../lifecycle/verdict.js";

export const recordWords: Readonly<Record<Verdict, string>> = {
  verified: "intact",
  partial: "incomplete",
  fail_closed: "unreliable",
};

export const aboutTheRecord = "This describes the record, and not whether what the agent did was safe.";

/** Such as "2 intact, 0 incomplete, 1 unreliable". */
export function recordCounts(counts: Readonly<Record<Verdict, number>>, intact = recordWords.verified): string {
  const words = { ...recordWords, verified: intact };
  return verdicts.map((verdict) => `${counts[verdict].toLocaleString("en-US")} ${words[verdict]}`).join(", ");
}

/** Short enough for a row of a list. `meanings` has a sentence for each. */
const reasonWords: Readonly<Record<string, string>> = {
  outcome_pending: "no outcome yet",
  input_mismatch: "another input",
  commit_mismatch: "another commit",
  requirement_unmet: "requirement not met",
  coverage_gap: "the hook missed a call",
  action_not_found: "not in the log",
  request_missing: "no request",
  request_duplicate: "requested twice",
  outcome_conflict: "outcomes disagree",
  decision_conflict: "decisions disagree",
  denied_then_executed: "denied, but it ran",
  cross_agent: "reported by another agent",
  entries_omitted: "entries missing",
} satisfies Partial<Record<Reason, string>>;

export function reasonsText(reasons: readonly string[]): string {
  return reasons.map((reason) => reasonWords[reason] ?? reason.replaceAll("_", " ")).join("; ");
}

/** For a verdict that a table gave as text. */
export function verdictNamed(name: unknown): Verdict {
  return verdicts.find((verdict) => verdict === name) ?? "fail_closed";
}

/** Such as "intact", or "incomplete (no outcome yet)". */
export function recordText(verdict: Verdict, reasons: readonly string[] = []): string {
  return `${recordWords[verdict]}${reasons.length > 0 ? ` (${reasonsText(reasons)})` : ""}`;
}

const stateWords: Readonly<Record<string, string>> = { observed: "working", fail_closed: "broken" };

/** The state of a hook or of an adapter, in words. */
export function stateText(state: string): string {
  return stateWords[state] ?? state.replaceAll("_", " ");
}

export type Raised = Pick<Alert, "rule" | "severity">;
export type Citing = Pick<Alert, "severity" | "sessionId" | "actionIds">;

/** The highest severity among some alerts. Having none is not proof of safety, so it gets no mark at all. */
export function riskOf(alerts: readonly Pick<Alert, "severity">[]): Severity | undefined {
  return severities.findLast((one) => alerts.some(({ severity }) => severity === one));
}

export function riskOfSession(alerts: readonly Citing[], id: string): Severity | undefined {
  return riskOf(alerts.filter(({ sessionId }) => sessionId === id));
}

export function riskOfAction(alerts: readonly Citing[], id: string): Severity | undefined {
  return riskOf(alerts.filter(({ actionIds }) => actionIds.includes(id)));
}

export function alertsIn({ turns }: Pick<Story, "turns">): Raised[] {
  return turns.flatMap(({ steps }) =>
    steps.flatMap(({ alert, summary }) => (alert ? { ...alert, rule: summary } : [])),
  );
}

const rulesNamed = 5;

/** Such as "2 alerts (secret-sent, ci-changed)", the most severe first. */
export function alertsText(alerts: readonly Raised[]): string {
  const worstFirst = severities.toReversed().flatMap((one) => alerts.filter(({ severity }) => severity === one));
  const rules = [...new Set(worstFirst.map(({ rule }) => rule))];
  const named = [...rules.slice(0, rulesNamed), ...(rules.length > rulesNamed ? ["and more"] : [])];
  return `${alerts.length} ${alerts.length === 1 ? "alert" : "alerts"} (${named.join(", ")})`;
}
