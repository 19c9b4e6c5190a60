import { modelCallsOf, type Usage as SessionUsage, usageOf } from "../../ledger/coverage/usage.js";
import type { JudgedSession } from "../../ledger/verify/judge-session.js";

export interface Usage extends SessionUsage {
  readonly callsWithoutTokens: number;
  /** The tool calls that the model asked the client for, as the gateway saw them. */
  readonly toolRequests: number;
}

export function usageOfRun({ actions, entries }: JudgedSession): Usage {
  const calls = modelCallsOf(actions);
  const asked = entries.flatMap(({ channel, event }) => (channel === "gateway" ? (event.llm?.toolRequests ?? []) : []));
  return {
    ...usageOf(calls),
    callsWithoutTokens: calls.filter(({ outcome }) => outcome?.event.llm?.inputTokens === undefined).length,
    toolRequests: asked.length,
  };
}
