// A model call can be reported by the gateway, a framework and the client's transcript, but must count only once. A
// test checks that the SQL view `llm_calls` agrees with this.
import type { Action } from "../lifecycle/action.js";

/** A total is null where no call reported it. */
export interface Usage {
  readonly calls: number;
  readonly models: readonly string[];
  /** Cached tokens included. */
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  readonly cacheReadTokens: number | null;
  readonly cacheWriteTokens: number | null;
  readonly costUsd: number | null;
  readonly callsWithoutCost: number;
  /** How many of the calls are known only from what the client itself said. */
  readonly callsOnClientsWord: number;
}

export function isModelCall({ first, request = first }: Action): boolean {
  return request.event.kind === "llm";
}

/** The model calls among one session's actions. Of several reports with one reply id, the best source's counts. */
export function modelCallsOf(actions: readonly Action[]): Action[] {
  const reports = actions.filter(isModelCall);
  const replyIds = (rank: number): Set<string | undefined> =>
    new Set(reports.filter((report) => rankOf(report) === rank && report.state === "completed").map(replyIdOf));
  const [routed, reported] = [replyIds(0), replyIds(1)];
  return reports.filter((report) => {
    const [rank, id] = [rankOf(report), replyIdOf(report)];
    if (rank < 2) return rank === 0 || id === undefined || !routed.has(id);
    // Without ids on both sides the calls cannot be told apart, and then the gateway has them all.
    return id === undefined ? routed.size === 0 : !(routed.has(id) || routed.has(undefined) || reported.has(id));
  });
}

export function usageOf(calls: readonly Action[]): Usage {
  const said = calls.map(({ outcome }) => outcome?.event.llm ?? {});
  const total = (field: Extract<keyof Usage, `${string}Tokens` | "costUsd">): number | null =>
    said.reduce<number | null>((sum, llm) => (llm[field] === undefined ? sum : (sum ?? 0) + llm[field]), null);
  return {
    calls: calls.length,
    models: [...new Set(calls.flatMap(({ outcome, first }) => outcome?.event.llm?.model ?? first.event.name ?? []))],
    inputTokens: total("inputTokens"),
    outputTokens: total("outputTokens"),
    cacheReadTokens: total("cacheReadTokens"),
    cacheWriteTokens: total("cacheWriteTokens"),
    costUsd: total("costUsd"),
    callsWithoutCost: said.filter(({ costUsd }) => costUsd === undefined).length,
    callsOnClientsWord: calls.filter(({ trust }) => trust !== "observed").length,
  };
}

function rankOf({ first: { channel } }: Action): number {
  return channel === "gateway" ? 0 : channel === "import" ? 2 : 1;
}

function replyIdOf({ outcome }: Action): string | undefined {
  return outcome?.event.callId;
}
