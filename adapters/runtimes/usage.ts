import type { Home } from "../../infra/home.js";
import { sessionEntries } from "../../ledger/coverage/client-sessions.js";
import { openEvidence } from "../../ledger/evidence.js";
import type { Event } from "../../proto/event.js";

/** A total is null where no call reported it. */
export interface Usage {
  readonly calls: number;
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  readonly costUsd: number | null;
  readonly callsWithoutTokens: number;
  readonly callsWithoutCost: number;
  /** The tool calls that the model asked for. */
  readonly toolRequests: number;
}

/** What the gateway logged under a run's process action. */
export function usageOfRun(home: Home, { sessionId, actionId }: { sessionId: string; actionId: string }): Usage {
  const calls = new Map<string | undefined, NonNullable<Event["llm"]>>();
  let toolRequests = 0;
  for (const { channel, event } of sessionEntries(openEvidence(home).find, sessionId)) {
    if (channel !== "gateway" || event.kind !== "llm" || event.parentActionId !== actionId) continue;
    calls.set(event.actionId, { ...calls.get(event.actionId), ...event.llm });
    toolRequests += event.llm?.toolRequests?.length ?? 0;
  }
  const known = (field: "inputTokens" | "outputTokens" | "costUsd"): number[] =>
    [...calls.values()].flatMap((call) => call[field] ?? []);
  return {
    calls: calls.size,
    inputTokens: total(known("inputTokens")),
    outputTokens: total(known("outputTokens")),
    costUsd: total(known("costUsd")),
    callsWithoutTokens: calls.size - known("inputTokens").length,
    callsWithoutCost: calls.size - known("costUsd").length,
    toolRequests,
  };
}

function total(amounts: readonly number[]): number | null {
  return amounts.length === 0 ? null : amounts.reduce((sum, amount) => sum + amount);
}
