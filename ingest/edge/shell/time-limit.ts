// One thread reviews every session's calls, so no review may hold it for long.
import { createContext, Script } from "node:vm";
import { shellBounds, Unreviewable } from "./step.js";

const call = new Script("work()");
let context: { work?: () => void } | undefined;

/**
 * Whether a review could be slow. A short command can only grow through variables or braces, so others need no time
 * limit.
 */
export const canGrow = (command: string): boolean =>
  command.length > 1024 || (command.includes("=") && command.includes("$")) || /\{[^\s{}]*,/.test(command);

/**
 * Runs `work`, and stops it once it has used its share of the processor. The other bounds count things, and this one
 * also covers what they cannot see into: the parser and regular expressions.
 */
export function withinTimeLimit<T>(work: () => T): T {
  const results: T[] = [];
  context ??= createContext({});
  for (let timeout: number = shellBounds.cpuMillis; ; timeout *= 2) {
    const before = process.cpuUsage();
    context.work = () => results.push(work());
    try {
      call.runInContext(context, { timeout });
    } catch (error) {
      if (!isTimeout(error)) throw error;
    }
    for (const result of results) return result;
    // Time spent waiting for a busy processor is not the command's fault, so then it gets another turn.
    const { user, system } = process.cpuUsage(before);
    if ((user + system) / 1000 > 0.8 * shellBounds.cpuMillis) throw new Unreviewable("shell_bound");
  }
}

const isTimeout = (error: unknown): boolean =>
  typeof error === "object" && error !== null && "code" in error && error.code === "ERR_SCRIPT_EXECUTION_TIMEOUT";

/** The parser reads the rest of the text again for each substitution that is open, so deep ones are refused first. */
export function refuseDeepNesting(source: string): void {
  const open: boolean[] = [];
  let depth = 0;
  for (const [mark] of source.matchAll(/[$<>]?\(|\)/g)) {
    if (mark === ")") depth -= Number(open.pop() ?? false);
    else {
      open.push(mark.length > 1);
      depth += mark.length - 1;
    }
    if (depth > shellBounds.substitutions) throw new Unreviewable("shell_bound");
  }
}
