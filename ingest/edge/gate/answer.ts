// Combines a call's findings into one ruling, the decision for the log, and the message for the agent.
import type { Finding } from "./findings.js";
import { strictestFirst } from "./findings.js";
import type { GateAnswer, ProviderControls } from "./gate.js";
import type { JudgedStep } from "./judge.js";
import type { Policy } from "./policy.js";

const maxMessageCharacters = 700;
const maxReasons = 32;
const maxSteps = 64;

const losses = {
  ask: "it needs a person's approval, and this client has no safe way to ask. Ask the user to do it, or to set approvals.wait in the policy.",
  steer: "",
} as const;

/**
 * Turns `ask` or `steer` into `deny` for a client that does not support it, and gives that as the first reason. A
 * finding with a quorum is left alone, because approvers answer it and the client need not prompt.
 */
export function withinControls(findings: readonly Finding[], controls: ProviderControls): Finding[] {
  const [first] = strictestFirst(findings);
  if (!first || first.quorum || first.ruling === "allow" || first.ruling === "deny" || controls[first.ruling])
    return [...findings];
  return [
    { ruling: "deny", reason: `${first.ruling}_unsupported`, message: losses[first.ruling] || first.message },
    ...findings,
  ];
}

/** The controls to assume in warn mode and in trials. If calls wait for an approver, every client supports `ask`. */
export function controlsUnder({ approvals }: Pick<Policy, "approvals">, controls: ProviderControls): ProviderControls {
  return { ...controls, ask: controls.ask || approvals.wait !== undefined };
}

export function answerOf(
  findings: readonly (Finding | JudgedStep)[],
  steps: readonly JudgedStep[],
  ids: { policyDigest?: string | undefined; approvalId?: string | undefined },
): GateAnswer {
  const ranked = strictestFirst(findings);
  const [first] = ranked;
  if (!first) throw new Error("a call has at least one step");
  const { ruling } = first;
  const reasons = [
    ...new Set(ranked.filter((one) => ruling === "allow" || one.ruling !== "allow").map(({ reason }) => reason)),
  ];
  const recorded = steps.map(({ name, actionClass, ruling, reason }) => ({ name, actionClass, ruling, reason }));
  const subject = "name" in first && !["tool", "other", "redirect"].includes(first.name) ? ` at "${first.name}"` : "";
  const verb = {
    allow: "allowed this call",
    ask: "holds this call",
    steer: "stopped this call",
    deny: "denied this call",
  }[ruling];
  return {
    ruling,
    // If there are too many steps to log, the allowed ones are dropped first.
    decision: {
      ruling,
      reasons: reasons.slice(0, maxReasons),
      steps: recorded.length > maxSteps ? strictestFirst(recorded).slice(0, maxSteps) : recorded,
      ...ids,
    },
    message: `Evidence Ledger ${verb}${subject} (${first.reason}): ${first.message}`.slice(0, maxMessageCharacters),
    nativeAllow: ruling === "allow" && steps.every((step) => step.nativeAllow),
  };
}
