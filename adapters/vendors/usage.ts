// Merges the usage that a stream reports over several events, and totals the steps that the vendor bills for.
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
  // Output that is only counted so far still has a cost, but it must not be logged as the call's total.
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
