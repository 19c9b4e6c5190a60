// Judges a call against a policy, step by step. Gating, warning, alerting, testing and replaying all come here.
import type { ActionClass } from "../../../proto/event.js";
import { hasWildcard } from "../../../proto/wildcards.js";
import { noPast, type Past } from "../alerts/memory.js";
import { type Hit, type Watched, watch } from "../alerts/watch.js";
import { watchRulesOf } from "../alerts/watch-rules.js";
import { type Step, Unreviewable } from "../shell/step.js";
import { withinTimeLimit } from "../shell/time-limit.js";
import { Branches } from "./branches.js";
import { isAmong, isProgramAmong, isTool, matches } from "./conditions.js";
import { denial, type Finding, strictestFirst } from "./findings.js";
import { classWords, findingOf } from "./outcome-words.js";
import { Places, type Roots } from "./places.js";
import type { Policy } from "./policy.js";
import { type Call, contextsOf, type StepContext, stepsOf, wholeCall } from "./step-context.js";

export type { Call };

export interface JudgedStep extends Finding {
  readonly name: string;
  readonly actionClass: ActionClass;
}

export interface Judgement extends Watched {
  /** Each step with the finding that decides it. A call that cannot be reviewed whole has one step, a denial. */
  readonly steps: readonly JudgedStep[];
}

export type Judge = (policy: Policy, call: Call, past?: Past) => Judgement;

/**
 * Makes a judge. It caches what it reads from the disk, so use one only for calls that are judged at the same moment.
 */
export function newJudge(roots: Omit<Roots, "project">): Judge {
  const projects = new Map<string, Places>();
  const branches = new Branches();
  return (policy, call, past = noPast) => {
    const own: Roots = {
      userHome: roots.userHome,
      ledgerHome: roots.ledgerHome,
      temporary: roots.temporary,
      project: call.projectRoot,
      clientFolders: { ...roots.clientFolders, ...call.clientFolders },
    };
    const key = JSON.stringify([own.project, own.clientFolders]);
    const judge = (steps: readonly Step[], places: Places): Judgement => {
      const contexts = contextsOf(policy, call, steps, { places, branches });
      const found = new Map(contexts.map((context) => [context, judgeStep(context)]));
      const { hits, marks, source } = watch(watchRulesOf(policy), found, past);
      return { hits, marks, source, steps: [...found].map(([context, judged]) => withHits(judged, context, hits)) };
    };
    const whole = (finding: Finding): JudgedStep[] => [{ name: "tool", actionClass: call.actionClass, ...finding }];
    const unlisted = isTool(policy.allow.tools, call) ? undefined : whole(denial("tool_not_allowed"));
    let places = projects.get(key);
    try {
      places ??= new Places(own);
      projects.set(key, places);
      const judgement = bounded(stepsOf(call, own, renewed(places)), renewed(places), judge);
      return unlisted ? { ...judgement, steps: unlisted } : judgement;
    } catch (error) {
      if (!(error instanceof Unreviewable)) throw error;
      const stand = { ...wholeCall(call), form: error.reason };
      const watched = places ? judge([stand], renewed(places)) : watch([], new Map(), past);
      return { ...watched, steps: unlisted ?? whole(denial(error.reason)) };
    }
  };
}

function renewed(places: Places): Places {
  places.disk.renew();
  return places;
}

/** Judges under a time limit if the call is large. Setting the limit is itself slow, so small calls skip it. */
function bounded<T>(steps: readonly Step[], places: Places, judge: (steps: readonly Step[], places: Places) => T): T {
  const paths: string[] = [];
  for (const { accesses, distant = [] } of steps) for (const { path } of [...accesses, ...distant]) paths.push(path);
  const isLarge =
    steps.length > 64 ||
    paths.join("").length > 4096 ||
    paths.some((path) => hasWildcard(path) && places.disk.expand(path).length > 8);
  const work = (): T => judge(steps, renewed(places));
  return isLarge ? withinTimeLimit(work) : work();
}

function judgeStep(context: StepContext): JudgedStep {
  const { policy, call, step, actionClass } = context;
  const { allow } = policy;
  const denials = [
    step.undetermined && denial(`${step.undetermined}_undetermined`),
    call.hasTerminal && step.prompts && denial("terminal_input"),
    ...context.findings,
    step.words.length > 0 && !isProgramAmong(allow.programs, context, true) && denial("program_not_allowed"),
    step.hosts.some((host) => !isAmong(allow.hosts, host, true)) && denial("host_not_allowed"),
  ];
  // Rules with `after` or `count` are left to `watch`. They can make a ruling stricter, but never replace the class's outcome.
  const byRules: Finding[] = [];
  for (const rule of policy.rules) {
    const { outcome, name } = rule;
    if (outcome && !rule.after && !rule.count && matches(rule, context, outcome === "allow"))
      byRules.push(findingOf({ ...rule, outcome }, `rule:${name}`, `the policy's rule "${name}"`, "it", undefined));
  }
  const byClass = findingOf(
    policy.classes[actionClass] ?? { outcome: "deny" },
    `class:${actionClass}`,
    `the policy's classes.${actionClass}`,
    classWords[actionClass],
    step.instead,
  );
  const outcomes = byRules.length > 0 ? byRules : [byClass];
  const [finding = byClass] = strictestFirst([...denials.filter((one) => typeof one === "object"), ...outcomes]);
  return {
    name: step.name,
    actionClass,
    ruling: finding.ruling,
    reason: finding.reason,
    message: finding.message,
    quorum: finding.quorum,
    nativeAllow: !step.afterAssignment && outcomes.some(({ nativeAllow }) => nativeAllow),
  };
}

/**
 * Adds the findings of alert rules to a step. If both ask for approval, the alert's reason wins, because it says more.
 */
function withHits(judged: JudgedStep, context: StepContext, hits: readonly Hit[]): JudgedStep {
  if (hits.length === 0) return judged;
  const added = hits.flatMap(
    ({ rule, contexts }) => (!rule.ifDenied && contexts.includes(context) && rule.finding) || [],
  );
  const [first = judged] = strictestFirst(judged.ruling === "ask" ? [...added, judged] : [judged, ...added]);
  return { ...judged, quorum: undefined, ...first };
}
