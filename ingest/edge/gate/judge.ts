// Judges a call against a policy, step by step. Only the disk's names and links are read.
import type { ActionClass } from "../../../proto/event.js";
import { isNamed, listed } from "../../../proto/wildcards.js";
import { hostOf } from "../shell/effects.js";
import { reviewShell } from "../shell/review.js";
import { type Access, isKnown, type Step, Unreviewable } from "../shell/step.js";
import { freshTemporary } from "../shell/words.js";
import { pathIn } from "../shell/world.js";
import { isCommand } from "./commands.js";
import { denial, type Finding, strictestFirst } from "./findings.js";
import type { ToolCall } from "./gate.js";
import { Places, type Roots, type Target } from "./places.js";
import type { Outcome, Policy, Rule } from "./policy.js";

export interface JudgedStep extends Finding {
  readonly name: string;
  readonly actionClass: ActionClass;
}

export type Call = Omit<ToolCall, "sessionId" | "actionId" | "input">;

/** Each step with the finding that decides it. A call that cannot be reviewed whole has one step, a denial. */
export function judgeCall(policy: Policy, call: Call, roots: Omit<Roots, "project">): JudgedStep[] {
  const whole = (finding: Finding): JudgedStep[] => [{ name: "tool", actionClass: call.actionClass, ...finding }];
  if (!isTool(policy.allow.tools, call)) return whole(denial("tool_not_allowed"));
  try {
    const places = new Places({ ...roots, project: call.projectRoot });
    return stepsOf(call, roots.userHome).map((step) => judgeStep(policy, call, step, places));
  } catch (error) {
    if (error instanceof Unreviewable) return whole(denial(error.reason));
    throw error;
  }
}

function stepsOf(call: Call, home: string): readonly Step[] {
  const world = { cwd: call.cwd, variables: { HOME: home } };
  const access = (mode: Access["mode"], deep: boolean) => (path: string) => ({ mode, path: pathIn(world, path), deep });
  const files = call.urls.filter((url) => /^file:/i.test(url)).map((url) => decodeURIComponent(new URL(url).pathname));
  const own: Step = {
    name: "tool",
    actionClass: call.actionClass,
    words: [],
    arguments: [],
    // A tool that searches reads all that is inside a folder.
    accesses: [
      ...[...call.reads, ...files].map(access("read", /grep|search|many/i.test(call.name))),
      ...call.writes.map(access("write", false)),
    ],
    hosts: call.urls.filter((url) => !/^file:/i.test(url)).map(hostOf),
  };
  if (call.shell === undefined) return [own];
  const review = reviewShell(call.shell, { cwd: call.cwd, home });
  if ("failure" in review) throw new Unreviewable(review.failure);
  return review.steps.length > 0 ? review.steps : [{ ...own, actionClass: "read_only" }];
}

function judgeStep(policy: Policy, call: Call, step: Step, places: Places): JudgedStep {
  const { allow, paths } = policy;
  const targets = step.accesses.flatMap((access) => places.targets(access));
  const isFresh = ({ written }: Target): boolean => `/${written.join("/")}/`.startsWith(`${freshTemporary}/`);
  const reads = targets.filter(({ mode }) => mode === "read");
  const changes = targets.filter(({ mode }) => mode !== "read");
  const isDisposable = (target: Target): boolean =>
    target.mode === "delete" &&
    (isFresh(target) ||
      places.within(
        // A project may itself lie in a disposable folder, such as /tmp.
        paths.disposable.filter((pattern) => /^!?[~$/]/.test(pattern) !== places.isInProject(target)),
        target,
      ));
  const actionClass =
    step.actionClass === "write_high" && changes.length > 0 && changes.every(isDisposable)
      ? "write_low"
      : step.actionClass;
  // An unclassified program may do anything to a file that it is given. The shell only reads what it sources.
  const mayChange = actionClass === "unclassified" && !["tool", "source", "."].includes(step.name) ? targets : changes;
  const isProgram = (pattern: string, isException: boolean): boolean => isCommand(pattern, step, !isException);

  const denials = [
    step.undetermined && (`${step.undetermined}_undetermined` as const),
    changes.some(({ path }) => !isKnown(path)) && "target_undetermined",
    (mayChange.some((target) => places.touches(paths.protected, target)) ||
      (step.administers && places.touches(paths.protected, places.ledgerHome()))) &&
      "protected_path",
    reads.some((target) => places.touches(paths.secret, target)) && "secret_path",
    (reads.some((target) => !places.within(allow.read, target)) ||
      changes.some((target) => !isFresh(target) && !places.within(allow.write, target))) &&
      "path_not_allowed",
    step.words.length > 0 && !listed(allow.programs, isProgram) && "program_not_allowed",
    step.hosts.some((host) => !isHost(allow.hosts, host, true)) && "host_not_allowed",
  ] as const;

  const matches = (rule: Rule): boolean => {
    // A rule that allows must cover every path and host of the step. Any one is enough for a rule that restricts.
    const permits = rule.outcome === "allow";
    const covers = <T>(items: readonly T[], test: (item: T) => boolean): boolean =>
      permits ? items.length > 0 && items.every(test) : items.some(test);
    const { agents, tools, commands, classes, paths: files, hosts } = rule;
    return (
      (!agents || isNamed(agents, call.agent)) &&
      (!tools || isTool(tools, call)) &&
      (!classes || classes.includes(actionClass)) &&
      (!commands || listed(commands, (pattern, isException) => isCommand(pattern, step, permits !== isException))) &&
      (!files ||
        covers(targets, (target) => (permits ? places.within(files, target) : places.touches(files, target)))) &&
      (!hosts || covers(step.hosts, (host) => isHost(hosts, host, permits)))
    );
  };
  const byRules = policy.rules
    .filter(matches)
    .map((rule) => findingOf(rule, `rule:${rule.name}`, `the rule "${rule.name}"`));
  const byClass = findingOf(
    policy.classes[actionClass] ?? { outcome: "deny" },
    `class:${actionClass}`,
    `the policy for ${actionClass} actions`,
  );
  const outcomes = byRules.length > 0 ? byRules : [byClass];
  const [finding = byClass] = strictestFirst([
    ...denials.flatMap((reason) => (reason ? [denial(reason)] : [])),
    ...outcomes,
  ]);
  return {
    name: step.name,
    actionClass,
    ...finding,
    nativeAllow: !step.afterAssignment && outcomes.some(({ nativeAllow }) => nativeAllow),
  };
}

/** An MCP tool also answers to mcp__SERVER__TOOL, however its provider names it. */
function isTool(patterns: readonly string[], { name, mcp }: Call): boolean {
  const names = mcp ? [name, `mcp__${mcp.server}__${mcp.tool}`] : [name];
  return listed(patterns, (pattern) => names.some((one) => isNamed([pattern], one)));
}

/** A host that cannot be determined may be any: only "*" surely takes it in. */
function isHost(patterns: readonly string[], host: string, permits: boolean): boolean {
  if (isKnown(host)) return isNamed(patterns, host);
  return listed(patterns, (pattern, isException) => pattern === "*" || permits === isException);
}

function findingOf(
  { outcome: ruling, message, quorum, nativeAllow }: Outcome,
  reason: string,
  source: string,
): Finding {
  const usual = {
    allow: "allows it.",
    ask: "asks for approval.",
    steer: "",
    deny: "forbids it. Find another way, or ask the user to do it.",
  };
  return { ruling, reason, message: message ?? `${source} ${usual[ruling]}`, quorum, nativeAllow };
}
