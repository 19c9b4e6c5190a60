// Whether a step meets a rule's conditions.
import { isNamed, listed } from "../../../proto/wildcards.js";
import { isKnown } from "../shell/step.js";
import { isCommand } from "./commands.js";
import type { Conditions } from "./policy-rules.js";
import { hasSign } from "./signs.js";
import type { Call, StepContext } from "./step-context.js";

/**
 * Conditions that permit must cover every path, host and branch of the step. Any one is enough for those that restrict.
 * `denied` is about the call's ruling, so it is left to the caller.
 */
export function matches(conditions: Conditions, context: StepContext, permits: boolean): boolean {
  const { agents, people, tools, commands, classes, hosts, branches, signs, except } = conditions;
  const { call, step } = context;
  return (
    (!agents || isNamed(agents, call.agent)) &&
    (!people || isNamed(people, call.person ?? "")) &&
    (!tools || isTool(tools, call)) &&
    (!classes || classes.includes(context.actionClass)) &&
    (!commands || isProgramAmong(commands, context, permits)) &&
    touchesFiles(conditions, context, permits) &&
    (!hosts || covers(hosts, step.hosts, permits)) &&
    (!branches || covers(branches, context.pushed(), permits)) &&
    (!signs || signs.every((sign) => hasSign(sign, context))) &&
    !(except && matches(except, context, !permits))
  );
}

function covers(patterns: readonly string[], names: readonly string[], permits: boolean): boolean {
  const isListed = (name: string): boolean => isAmong(patterns, name, permits);
  return permits ? names.length > 0 && names.every(isListed) : names.some(isListed);
}

export function isProgramAmong(patterns: readonly string[], { step, pushed }: StepContext, permits: boolean): boolean {
  const implied = (): readonly string[] => (step.push ? [step.push.remote ?? "origin", ...pushed()] : []);
  return listed(patterns, (pattern, isException) => isCommand(pattern, step, permits !== isException, implied));
}

/** An MCP tool also answers to mcp__SERVER__TOOL, however its provider names it. */
export function isTool(patterns: readonly string[], { name, mcp }: Call): boolean {
  const names = mcp ? [name, `mcp__${mcp.server}__${mcp.tool}`] : [name];
  return listed(patterns, (pattern) => names.some((one) => isNamed([pattern], one)));
}

/**
 * Whether a host or branch is listed. An unknown one could be anything, so it matches every pattern that restricts, but
 * only "*" among those that permit.
 */
export function isAmong(patterns: readonly string[], name: string, permits: boolean): boolean {
  if (isKnown(name)) return isNamed(patterns, name);
  return listed(patterns, (pattern, isException) => pattern === "*" || permits === isException);
}

function touchesFiles({ paths, access }: Conditions, { targets, places }: StepContext, permits: boolean): boolean {
  if (!paths && !access) return true;
  if (targets.length === 0) return false;
  if (permits)
    return targets.every(
      (target) => (!access || access.includes(target.mode)) && (!paths || places.within(paths, target)),
    );
  // A write to a whole folder, such as `git restore .`, does not trigger a rule about writing one file inside it.
  return targets.some(
    (target) =>
      (!access || access.includes(target.mode)) &&
      (!paths || places.touches(paths, access && target.mode === "write" ? { ...target, deep: false } : target)),
  );
}
