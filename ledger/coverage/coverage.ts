// Compares the tool calls that a model asked for, according to the gateway or the transcript, with those that hooks
// saw. A property test checks that the SQL view `tool_coverage` agrees with this.

import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { grouped } from "../grouped.js";
import { type Action, firstOf } from "../lifecycle/action.js";
import { type HookInstalls, installsAt } from "../state/installs.js";

export type Coverage = "corroborated" | "unobserved" | "unrequested" | "not_comparable";

export interface CoveredCall {
  readonly agent: string;
  readonly sessionId: string | undefined;
  readonly callId: string | undefined;
  readonly name: string | undefined;
  readonly coverage: Coverage;
  /** The model call that asked for it. */
  readonly llmActionId?: string | undefined;
  /** The action that a hook saw, or that only the client's transcript has. */
  readonly actionId?: string | undefined;
  /** A hook was installed for the client that was asked, and missed it. */
  readonly gap: boolean;
}

/** The cause of a request that was read from the transcript of a hooked session, because the hook never saw it. */
export const missedCause = "coverage_gap";

/**
 * In Codex's code mode the model asks for a script, and the hook sees the calls that the script makes, with different
 * ids. So the two cannot be compared.
 */
export const codeMode = { adapter: "codex", tools: ["exec", "wait"], callPrefix: "exec-" } as const;

/** The tool calls that an entry says a routed model asked for. */
export function toolRequestsIn({ channel, event }: Entry) {
  const requests = channel === "gateway" ? event.llm?.toolRequests : undefined;
  return (requests ?? []).map(({ callId, name }) => ({
    callId,
    name,
    // Gemini's hooks carry no call id, even where its models give one.
    comparable: callId !== undefined && event.sessionId !== undefined && event.llm?.provider !== "gemini",
  }));
}

/**
 * Cross-checks whole sessions, from their actions and those of their entries that have tool requests, in log order.
 * Calls join on session and call id. Where a model reuses an id, its uses pair off in order.
 */
export function coverageOf(
  actions: readonly Action[],
  replies: readonly Entry[],
  installs: HookInstalls,
): CoveredCall[] {
  const seen = actions
    .filter(isHookedCall)
    .sort((left, right) => left.first.index - right.first.index)
    .map(seenCall);
  const unpaired = grouped(seen, ({ sessionId, callId }) => keyOf(sessionId, callId));
  const bySession = grouped(seen, ({ sessionId }) => keyOf(sessionId));
  const hookAgents = new Map([...bySession].map(([key, calls]) => [key, new Set(calls.map(({ agent }) => agent))]));

  const asked = actedOn(replies, actions).flatMap((reply) => {
    const { sessionId, adapter, actionId: llmActionId } = reply.event;
    // The hook may have been installed under another agent's name than the run had.
    const hooked = [reply.agent, ...(hookAgents.get(keyOf(sessionId)) ?? [])].some((agent) =>
      installsAt(installs, agent, timeMicrosOf(reply), reply.machine).some(({ provider }) => provider === adapter),
    );
    return toolRequestsIn(reply).map(({ callId, name, ...request }): CoveredCall => {
      const isScript = adapter === codeMode.adapter && codeMode.tools.some((tool) => tool === name);
      const comparable = request.comparable && !isScript;
      const actionId = comparable ? unpaired.get(keyOf(sessionId, callId))?.shift()?.actionId : undefined;
      const coverage = comparable ? (actionId ? "corroborated" : "unobserved") : "not_comparable";
      const gap = coverage === "unobserved" && hooked;
      return { agent: reply.agent, sessionId, callId, name, coverage, llmActionId, actionId, gap };
    });
  });

  const routed = new Set(actions.flatMap(({ first }) => (first.channel === "gateway" && first.event.sessionId) || []));
  const unasked = [...unpaired.values()].flat().map((call): CoveredCall => {
    const comparable = call.callId?.startsWith(codeMode.callPrefix) === false && routed.has(call.sessionId ?? "");
    return { ...call, coverage: comparable ? "unrequested" : "not_comparable", gap: false };
  });

  // The gateway may have found the same gap, and a hook's spool may have closed it since.
  const known = new Set([...seen, ...asked.filter(({ gap }) => gap)].map((call) => keyOf(call.sessionId, call.callId)));
  const missed = actions
    .filter(isMissedCall)
    .map(seenCall)
    .filter(({ sessionId, callId }) => callId === undefined || !known.has(keyOf(sessionId, callId)))
    .map((call): CoveredCall => ({ ...call, coverage: "unobserved", gap: true }));
  return [...asked, ...unasked, ...missed];
}

export function isMissedCall({ first: { channel, event } }: Action): boolean {
  return channel === "import" && event.cause === missedCause;
}

function isHookedCall({ first, request = first }: Action): boolean {
  return (first.channel === "hook" || first.channel === "aep") && request.event.kind === "tool";
}

function seenCall(action: Action) {
  const { agent, actionId } = action;
  const field = (name: "sessionId" | "callId" | "name") => firstOf(action, (event) => event[name]);
  return { agent, actionId, sessionId: field("sessionId"), callId: field("callId"), name: field("name") };
}

/**
 * The replies that a client acted on. Repeats are dropped, and so are replies that were cut short, which clients
 * ignore.
 */
function actedOn(replies: readonly Entry[], actions: readonly Action[]): Entry[] {
  const completed = actions.filter(({ state }) => state === "completed");
  const whole = new Set(completed.map(({ agent, actionId }) => keyOf(agent, actionId)));
  return [...grouped(replies, ({ agent, event }) => keyOf(agent, event.id)).values()]
    .flatMap((copies) => copies.slice(0, 1))
    .filter(({ agent, event }) => whole.has(keyOf(agent, event.actionId)));
}

function keyOf(...parts: readonly (string | undefined)[]): string {
  return JSON.stringify(parts);
}
