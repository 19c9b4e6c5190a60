// The rules that can raise an alert or that look back: a policy's own, and the built-in ones as it tunes them.
import type { Severity } from "../../../ledger/alerts/alert.js";
import { callDetections } from "../../../ledger/alerts/catalog.js";
import type { Finding } from "../gate/findings.js";
import { findingOf } from "../gate/outcome-words.js";
import type { Policy } from "../gate/policy.js";
import type { Conditions, Rule } from "../gate/policy-rules.js";
import { type Case, type Detector, detectors } from "./detectors.js";

export interface WatchRule extends Pick<Detector, "cases" | "count" | "yieldsTo"> {
  readonly name: string;
  readonly explanation: string;
  /** Undefined for a rule that affects the ruling but raises no alert. */
  readonly severity: Severity | undefined;
  /** It is about calls that were denied. */
  readonly ifDenied: boolean;
  readonly except?: Conditions | undefined;
  /** What control mode adds to the step's findings. */
  readonly finding: Finding | undefined;
  /** For how many milliseconds it freezes the agent. */
  readonly freeze: number | undefined;
}

const known = new WeakMap<Policy, readonly WatchRule[]>();

export function watchRulesOf(policy: Policy): readonly WatchRule[] {
  const rules = known.get(policy) ?? [...policy.rules.flatMap(ownRule), ...builtInRules(policy)];
  known.set(policy, rules);
  return rules;
}

function ownRule(rule: Rule): WatchRule[] {
  const { name, outcome, message, alert, freeze, count, after } = rule;
  if (!alert && !freeze && !after && !count) return [];
  const reason = `rule:${name}`;
  const source = `the policy's rule "${name}"`;
  const looksBack = outcome && (after || count);
  const held = looksBack ? findingOf({ ...rule, outcome }, reason, source, "it", undefined) : undefined;
  return [
    {
      name,
      explanation: message ?? `A call matched ${source}.`,
      severity: alert ?? (freeze ? "high" : undefined),
      cases: [rule],
      count,
      ifDenied: rule.denied === true,
      finding: freeze ? freezing(reason, source) : held,
      freeze,
    },
  ];
}

function builtInRules({ alerts }: Policy): WatchRule[] {
  const byName: Readonly<Record<string, Detector>> = detectors;
  return Object.entries(callDetections).flatMap(([name, { explanation, ...usual }]) => {
    const { off, except, freeze, atLeast, within, ...tuned } = alerts[name] ?? {};
    const detector = byName[name];
    if (off || !detector) return [];
    const { cases, count } = detector;
    const reason = `alert:${name}`;
    const ruling = tuned.outcome ?? usual.outcome ?? "allow";
    const remedy = ruling === "ask" ? "It needs a person's approval." : "Ask the user to do this step.";
    const held = ruling === "allow" ? undefined : { ruling, reason, message: `${explanation} ${remedy}` };
    return {
      ...detector,
      name,
      explanation,
      severity: tuned.severity ?? usual.severity,
      count: count && { atLeast: atLeast ?? count.atLeast, within: within ?? count.within },
      ifDenied: cases.every((one: Case) => one.denied),
      except,
      finding: freeze ? freezing(reason, `the detection "${name}"`) : held,
      freeze,
    };
  });
}

function freezing(reason: string, source: string): Finding {
  return { ruling: "deny", reason, message: `${source} freezes this agent. Stop, and tell the user.` };
}
