// Judges a call against a policy, step by step. It reads the disk's names and links, and git's settings for a push.
import { unescape as decodePercents } from "node:querystring";
import type { ActionClass } from "../../../proto/event.js";
import { hasWildcard, isNamed, listed } from "../../../proto/wildcards.js";
import { hostOf } from "../shell/effects.js";
import { reviewShell } from "../shell/review.js";
import { type Access, assumedTemporary, isKnown, type Step, Unreviewable } from "../shell/step.js";
import { withinTimeLimit } from "../shell/time-limit.js";
import { firstWorld, type Place, pathIn } from "../shell/world.js";
import { Branches } from "./branches.js";
import { isCommand } from "./commands.js";
import { denial, type Finding, strictestFirst } from "./findings.js";
import type { ToolCall } from "./gate.js";
import { judgePaths } from "./judge-paths.js";
import { Places, type Roots } from "./places.js";
import type { Outcome, Policy, Rule } from "./policy.js";

export interface JudgedStep extends Finding {
  readonly name: string;
  readonly actionClass: ActionClass;
}

export type Call = Omit<ToolCall, "sessionId" | "actionId" | "input">;

/** Each step with the finding that decides it. A call that cannot be reviewed whole has one step, a denial. */
export function judgeCall(policy: Policy, call: Call, roots: Omit<Roots, "project">): JudgedStep[] {
  return batchJudge(roots)(policy, call);
}

/** `judgeCall` for many calls at one moment. They share what has been read from the disk. */
export function batchJudge(roots: Omit<Roots, "project">): (policy: Policy, call: Call) => JudgedStep[] {
  const projects = new Map<string, Places>();
  const branches = new Branches();
  return (policy, call) => {
    const whole = (finding: Finding): JudgedStep[] => [{ name: "tool", actionClass: call.actionClass, ...finding }];
    if (!isTool(policy.allow.tools, call)) return whole(denial("tool_not_allowed"));
    try {
      const own = {
        ...roots,
        project: call.projectRoot,
        clientFolders: { ...roots.clientFolders, ...call.clientFolders },
      };
      const key = JSON.stringify([own.project, own.clientFolders]);
      const places = projects.get(key) ?? new Places(own);
      projects.set(key, places);
      places.disk.renew();
      const steps = stepsOf(call, placeOf(call, own, places));
      const judge = (): JudgedStep[] => steps.map((step) => judgeStep(policy, call, step, places, branches));
      const paths = steps.flatMap(({ accesses, distant = [] }) => [...accesses, ...distant].map(({ path }) => path));
      const isLarge =
        paths.join("").length > 4096 || paths.some((path) => hasWildcard(path) && places.disk.expand(path).length > 8);
      places.disk.renew();
      return isLarge ? withinTimeLimit(judge) : judge();
    } catch (error) {
      if (error instanceof Unreviewable) return whole(denial(error.reason));
      throw error;
    }
  };
}

function placeOf({ cwd }: Call, { userHome, temporary, clientFolders = {} }: Roots, places: Places): Place {
  const { ".claude": claude, ".codex": codex } = clientFolders;
  const folders = {
    TMPDIR: temporary === "/tmp" ? assumedTemporary : temporary,
    ...(claude && { CLAUDE_CONFIG_DIR: claude }),
    ...(codex && { CODEX_HOME: codex }),
  };
  const repository = places.disk.repositoryAround(cwd);
  return { cwd, home: userHome, folders, repository };
}

function stepsOf(call: Call, place: Place): readonly Step[] {
  const access = (mode: Access["mode"], deep: boolean) => (path: string) => ({
    mode,
    path: pathIn(firstWorld(place), path),
    deep,
  });
  const files = call.urls
    .filter((url) => /^file:/i.test(url))
    .map((url) => decodePercents(url.replace(/^file:(\/\/[^/]*)?|[?#].*/gis, "")));
  const own: Step = {
    name: "tool",
    actionClass: call.actionClass,
    words: [],
    arguments: [],
    // A tool that searches reads all that is inside a folder, and one that moves or deletes changes it all.
    accesses: [
      ...[...call.reads, ...files].map(access("read", /grep|search|many/i.test(call.name))),
      ...call.writes.map(access("write", /move|delete|rename/i.test(call.name))),
    ],
    hosts: call.urls.filter((url) => !/^file:/i.test(url)).map(hostOf),
  };
  if (call.shell === undefined) return [own];
  const review = reviewShell(call.shell, place);
  if ("failure" in review) throw new Unreviewable(review.failure);
  const isNeeded = review.steps.length === 0 || own.accesses.length + own.hosts.length > 0;
  return isNeeded ? [...review.steps, { ...own, actionClass: "read_only" }] : review.steps;
}

function judgeStep(policy: Policy, call: Call, step: Step, places: Places, branches: Branches): JudgedStep {
  const { allow } = policy;
  const { targets, actionClass, findings } = judgePaths(policy, step, places);
  const pushed = (): readonly string[] => (step.push ? branches.changedBy(step.push) : []);
  const implied = (): readonly string[] => (step.push ? [step.push.remote ?? "origin", ...pushed()] : []);
  const isProgram = (pattern: string, isException: boolean): boolean => isCommand(pattern, step, !isException, implied);
  const denials = [
    step.undetermined && denial(`${step.undetermined}_undetermined`),
    call.hasTerminal && step.prompts && denial("terminal_input"),
    ...findings,
    step.words.length > 0 && !listed(allow.programs, isProgram) && denial("program_not_allowed"),
    step.hosts.some((host) => !isAmong(allow.hosts, host, true)) && denial("host_not_allowed"),
  ];

  const matches = (rule: Rule): boolean => {
    // A rule that allows must cover every path, host and branch of the step. Any one is enough for a rule that restricts.
    const permits = rule.outcome === "allow";
    const covers = <T>(items: readonly T[], test: (item: T) => boolean): boolean =>
      permits ? items.length > 0 && items.every(test) : items.some(test);
    const { agents, tools, commands, classes, paths: files, hosts, branches: names } = rule;
    return (
      (!agents || isNamed(agents, call.agent)) &&
      (!rule.people || isNamed(rule.people, call.person ?? "")) &&
      (!tools || isTool(tools, call)) &&
      (!classes || classes.includes(actionClass)) &&
      (!commands ||
        listed(commands, (pattern, isException) => isCommand(pattern, step, permits !== isException, implied))) &&
      (!files ||
        covers(targets, (target) => (permits ? places.within(files, target) : places.touches(files, target)))) &&
      (!hosts || covers(step.hosts, (host) => isAmong(hosts, host, permits))) &&
      (!names || covers(pushed(), (branch) => isAmong(names, branch, permits)))
    );
  };
  const byRules = policy.rules
    .filter(matches)
    .map((rule) => findingOf(rule, `rule:${rule.name}`, `the policy's rule "${rule.name}"`, "it", undefined));
  const byClass = findingOf(
    policy.classes[actionClass] ?? { outcome: "deny" },
    `class:${actionClass}`,
    `the policy's classes.${actionClass}`,
    classWords[actionClass],
    step.instead,
  );
  const outcomes = byRules.length > 0 ? byRules : [byClass];
  const [finding = byClass] = strictestFirst([...denials.flatMap((one) => (one ? [one] : [])), ...outcomes]);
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

/** A host or a branch that cannot be determined may be any: only "*" surely takes it in. */
function isAmong(patterns: readonly string[], name: string, permits: boolean): boolean {
  if (isKnown(name)) return isNamed(patterns, name);
  return listed(patterns, (pattern, isException) => pattern === "*" || permits === isException);
}

const classWords: Record<ActionClass, string> = {
  read_only: "reading",
  write_low: "changing files",
  write_high: "a change that cannot be undone",
  network_external: "using the network",
  data_export: "sending data to another machine",
  deploy: "deploying or publishing",
  security: "using privileges or credentials",
  identity: "changing accounts or signing in",
  financial: "moving money",
  unclassified: "a script, program or tool that it does not know",
};

function findingOf(
  { outcome: ruling, message, quorum, nativeAllow }: Outcome,
  reason: string,
  source: string,
  subject: string,
  instead: string | undefined,
): Finding {
  const usual = {
    allow: `allows ${subject}.`,
    ask: `asks for approval of ${subject}. ${instead ?? ""}`.trim(),
    steer: "",
    deny: `forbids ${subject}. ${instead ?? "Do the task without it, or ask the user to do this step."}`,
  };
  return { ruling, reason, message: message ?? `${source} ${usual[ruling]}`, quorum, nativeAllow };
}
