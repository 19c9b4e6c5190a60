import type { Trust } from "../../proto/entry.js";
import type { Phase } from "../../proto/event.js";
import { decidingStep, type History, historyOf, type Step, weakestTrust } from "./history.js";
import { type Finding, finding, type Judgement, judgementOf, meanings, type Reason } from "./verdict.js";

export interface Lifecycle extends Judgement {
  readonly agent: string | undefined;
  readonly state: Phase | undefined;
  readonly trust: Trust | undefined;
}

/**
 * Judges one action from every step that has its id, whichever agent logged it, in log order.
 * With no `agent`, the action is that of the one agent who requested the id.
 */
export function judge(steps: readonly Step[], agent?: string): Lifecycle {
  const requesters = [...new Set(steps.filter((step) => step.phase === "requested").map((step) => step.agent))];
  const subject = agent ?? requesters[0] ?? (steps.find((step) => step.phase !== "note") ?? steps[0])?.agent;
  if (subject === undefined || steps.length === 0) return unjudged(agent, finding("action_not_found", "fail_closed"));
  if (agent === undefined && requesters.length > 1) {
    const detail = `several agents requested this id (${requesters.join(", ")}). Name one with --agent`;
    return unjudged(undefined, finding("ambiguous", "fail_closed", detail));
  }
  if (!steps.some((step) => step.agent === subject)) {
    return unjudged(
      agent,
      finding("cross_agent", "fail_closed", `${subject} has no entry with this id, but ${steps[0]?.agent} has`),
    );
  }
  return judgeHistory(subject, historyOf(steps, subject), straySteps(steps));
}

/** A finding names this many of the entries that cause it. */
const mostNamed = 8;

/** Judges an agent's history, given the stray steps of its action id. */
export function judgeHistory(agent: string, history: History, strays: readonly Step[]): Lifecycle {
  const others: Step[] = [];
  for (const step of strays) {
    if (step.agent !== agent && others.push(step) === mostNamed) break;
  }
  const findings: Finding[] = [];
  for (const rule of rules) {
    const culprits = rule.culprits(history, others);
    if (culprits.length === 0) continue;
    const named = culprits.slice(0, mostNamed).map((step) => step.index);
    const where = `${named.length === 1 ? "entry" : "entries"} ${named.join(", ")}`;
    findings.push(
      finding(rule.reason, rule.verdict?.(history) ?? "fail_closed", `${meanings[rule.reason]} (${where})`),
    );
  }
  if (history.steps.length === 0) findings.push(finding("request_missing", "fail_closed"));
  const { verdict, reasons } = judgementOf(findings);
  return { agent, state: decidingStep(history)?.phase, trust: weakestTrust(history), verdict, reasons, findings };
}

/** The steps of agents who reported on an id with no request of their own. They count against every action with that id. */
export function straySteps<T extends Pick<Step, "agent" | "phase">>(steps: readonly T[]): T[] {
  const requesters = new Set<string>();
  for (const step of steps) if (step.phase === "requested") requesters.add(step.agent);
  return steps.filter((step) => step.phase !== "note" && !requesters.has(step.agent));
}

interface Rule {
  readonly reason: Reason;
  /** The steps that break the rule. */
  culprits(history: History, strays: readonly Step[]): readonly Step[];
  /** `fail_closed` unless given. */
  verdict?(history: History): Finding["verdict"];
}

const ran = (step: Step): boolean => step.phase === "completed" || step.phase === "failed";
const refuses = (step: Step): boolean => step.phase === "denied" || step.ruling === "deny" || step.ruling === "steer";
const partial = (): "partial" => "partial";

const rules: readonly Rule[] = [
  { reason: "request_missing", culprits: ({ requests, steps }) => (requests.length === 0 ? steps : []) },
  { reason: "request_duplicate", culprits: ({ requests }) => (requests.length > 1 ? requests : []) },
  { reason: "ambiguous", culprits: ({ steps }) => steps.filter((step) => step.ambiguous) },
  { reason: "cross_agent", culprits: (_, strays) => strays },
  {
    reason: "out_of_order",
    culprits: ({ steps, requests: [request] }) => steps.filter((step) => request && step.index < request.index),
  },
  {
    reason: "decision_conflict",
    culprits({ decisions }) {
      const [first, second] = decisions;
      const answered =
        decisions.length === 2 && first?.ruling === "ask" && (second?.ruling === "allow" || second?.ruling === "deny");
      return decisions.length <= 1 || answered ? [] : decisions;
    },
  },
  {
    reason: "denied_then_executed",
    culprits({ steps }) {
      const refusal = steps.find(refuses);
      return steps.filter((step) => refusal && ran(step) && step.index > refusal.index);
    },
  },
  {
    reason: "outcome_conflict",
    culprits({ steps }) {
      // A run after a refusal has a reason of its own. A refusal after a run is a conflict.
      const run = steps.find(ran);
      const against = steps.filter(
        (step) => run && step.index > run.index && (refuses(step) || (ran(step) && step.phase !== run.phase)),
      );
      return run && against.length > 0 ? [run, ...against] : [];
    },
  },
  {
    reason: "input_changed",
    culprits: ({ requests: [request], outcomes }) =>
      outcomes.filter((step) => request?.inputDigest && step.inputDigest && step.inputDigest !== request.inputDigest),
    verdict: ({ decisions }) => (decisions.some((step) => step.ruling === "allow") ? "fail_closed" : "partial"),
  },
  {
    reason: "outcome_pending",
    culprits: ({ outcomes, requests }) => (outcomes.length === 0 ? requests : []),
    verdict: partial,
  },
  {
    reason: "outcome_unknown",
    culprits: ({ outcomes }) => (outcomes.every((step) => step.phase === "unknown") ? outcomes : []),
    verdict: partial,
  },
];

function unjudged(agent: string | undefined, found: Finding): Lifecycle {
  return { agent, state: undefined, trust: undefined, ...judgementOf([found]) };
}
