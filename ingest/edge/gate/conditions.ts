// Whether a step meets a rule's conditions.
import { isNamed, listed } from "../../../proto/wildcards.js";
import { isKnown } from "../shell/step.js";
import { isCommand } from "./commands.js";
import type { Conditions } from "./policy-rules.js";
import type { Call, Scene } from "./scene.js";
import { hasSign } from "./signs.js";

/**
 * Conditions that permit must cover every path, host and branch of the step. Any one is enough for those that restrict.
 * `denied` is about the call's ruling, so it is left to the caller.
 */
export function matches(conditions: Conditions, scene: Scene, permits: boolean): boolean {
  const { agents, people, tools, commands, classes, hosts, branches, signs, except } = conditions;
  const { call, step } = scene;
  const covers = <T>(items: readonly T[], test: (item: T) => boolean): boolean =>
    permits ? items.length > 0 && items.every(test) : items.some(test);
  return (
    (!agents || isNamed(agents, call.agent)) &&
    (!people || isNamed(people, call.person ?? "")) &&
    (!tools || isTool(tools, call)) &&
    (!classes || classes.includes(scene.actionClass)) &&
    (!commands || isProgramAmong(commands, scene, permits)) &&
    touchesFiles(conditions, scene, permits) &&
    (!hosts || covers(step.hosts, (host) => isAmong(hosts, host, permits))) &&
    (!branches || covers(scene.pushed(), (branch) => isAmong(branches, branch, permits))) &&
    (!signs || signs.every((sign) => hasSign(sign, scene))) &&
    !(except && matches(except, scene, !permits))
  );
}

export function isProgramAmong(patterns: readonly string[], { step, pushed }: Scene, permits: boolean): boolean {
  const implied = (): readonly string[] => (step.push ? [step.push.remote ?? "origin", ...pushed()] : []);
  return listed(patterns, (pattern, isException) => isCommand(pattern, step, permits !== isException, implied));
}

/** An MCP tool also answers to mcp__SERVER__TOOL, however its provider names it. */
export function isTool(patterns: readonly string[], { name, mcp }: Call): boolean {
  const names = mcp ? [name, `mcp__${mcp.server}__${mcp.tool}`] : [name];
  return listed(patterns, (pattern) => names.some((one) => isNamed([pattern], one)));
}

/** A host or a branch that cannot be determined may be any: only "*" surely takes it in. */
export function isAmong(patterns: readonly string[], name: string, permits: boolean): boolean {
  if (isKnown(name)) return isNamed(patterns, name);
  return listed(patterns, (pattern, isException) => pattern === "*" || permits === isException);
}

function touchesFiles({ paths, access }: Conditions, { targets, places }: Scene, permits: boolean): boolean {
  if (!paths && !access) return true;
  if (permits)
    return (
      targets.length > 0 &&
      targets.every((target) => (!access || access.includes(target.mode)) && (!paths || places.within(paths, target)))
    );
  // `git restore .` may write to every file, and is about none of them in particular.
  return targets.some(
    (target) =>
      (!access || access.includes(target.mode)) &&
      (!paths || places.touches(paths, access && target.mode === "write" ? { ...target, deep: false } : target)),
  );
}
