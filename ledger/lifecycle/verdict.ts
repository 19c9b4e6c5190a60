/** Best first. */
export const verdicts = ["verified", "partial", "fail_closed"] as const;
export type Verdict = (typeof verdicts)[number];

/** Every reason, with what it means to a person. */
export const meanings = {
  outcome_pending: "the action has no outcome yet",
  outcome_unknown: "its source could not tell how the action ended",
  input_changed: "the input that ran differs from the one requested",
  input_mismatch: "the input that you gave is not the one recorded",
  commit_mismatch: "the bundle is about other content than the commit has",
  requirement_unmet: "the commit does not meet what --require asks for",
  coverage_gap: "the model asked for a call that an installed hook never saw",
  action_not_found: "the log has no entry with this id",
  request_missing: "the action has no request",
  request_duplicate: "the action was requested more than once",
  ambiguous: "the evidence cannot be tied to one call",
  outcome_conflict: "the action has outcomes that disagree",
  decision_conflict: "the action has decisions that disagree",
  denied_then_executed: "the action was denied, and then it ran",
  cross_agent: "the evidence for this id is from another agent",
  out_of_order: "a decision or an outcome came before the request",
  tampered: "a proof or a signature does not hold",
  rollback: "the log is shorter than one that was signed",
  entries_omitted: "entries that should be there are missing",
  untrusted_key: "the signing key is not one that you trust",
  not_a_bundle: "the file is not a bundle, an exported page or a receipt",
} as const;

export type Reason = keyof typeof meanings;

/** One thing that stands between evidence and `verified`. */
export interface Finding {
  readonly reason: Reason;
  readonly verdict: Exclude<Verdict, "verified">;
  /** What is wrong and where, for a person. */
  readonly detail: string;
}

export interface Judgement {
  readonly verdict: Verdict;
  readonly reasons: readonly Reason[];
  readonly findings: readonly Finding[];
}

export function finding(reason: Reason, verdict: Finding["verdict"], detail: string = meanings[reason]): Finding {
  return { reason, verdict, detail };
}

export function judgementOf(findings: readonly Finding[]): Judgement {
  const verdict = worst(findings.map((found) => found.verdict));
  return { verdict, reasons: [...new Set(findings.map((found) => found.reason))], findings };
}

export function worst(all: readonly Verdict[]): Verdict {
  return verdicts.findLast((verdict) => all.includes(verdict)) ?? "verified";
}

export function countVerdicts(judged: readonly { verdict: Verdict }[]): Record<Verdict, number> {
  const counts = { verified: 0, partial: 0, fail_closed: 0 };
  for (const { verdict } of judged) counts[verdict] += 1;
  return counts;
}
