// What every vendor's usage has in common: it may come in pieces, and it is billed in steps.
import type { Billed, Reply, Tokens } from "../../ingest/edge/gateway/vendor.js";
import { isObject } from "../../proto/fields.js";
import { sumOf } from "./document.js";

export type Usage = Record<string, unknown>;

/** Adds one report of usage to a reply. `stepsOf` reads the vendor's own field names. */
export function report(reply: Reply, usage: unknown, stepsOf: (usage: Usage) => Billed[], isFinal = true): void {
  if (!isObject(usage)) return;
  reply.usage = merged(reply.usage ?? {}, usage, 2);
  reply.billed = stepsOf(reply.usage);
  reply.tokens = tokensOf(reply.billed);
  // A count of the output so far is billed, but it is not the call's count.
  if (!isFinal) reply.tokens.outputTokens = undefined;
}

export function tokensOf(steps: readonly Billed[]): Tokens {
  const total = (name: keyof Tokens): number | undefined => sumOf(...steps.map((step) => step[name]));
  return {
    inputTokens: total("inputTokens"),
    outputTokens: total("outputTokens"),
    cacheReadTokens: total("cacheReadTokens"),
    cacheWriteTokens: total("cacheWriteTokens"),
  };
}

/** A stream's counts only grow. A later event may leave one out, or give null or zero in its place. */
function merged(earlier: Usage, later: Usage, depth: number): Usage {
  const changes = Object.entries(later).map(([name, value]) => {
    const old = earlier[name];
    if (typeof old === "number" && typeof value === "number") return [name, Math.max(old, value)];
    return [name, depth > 0 && isObject(old) && isObject(value) ? merged(old, value, depth - 1) : (value ?? old)];
  });
  return { ...earlier, ...Object.fromEntries(changes) };
}
