// The cross-check: what the model asked for, by the gateway's word, against what hooks saw.
// The view `tool_coverage` says the same in SQL, and a property test holds the two together.
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { type HookInstalls, installsAt } from "../hooks/installs.js";
import { type Action, firstOf } from "../lifecycle/action.js";

export type Coverage = "corroborated" | "unobserved" | "unrequested" | "not_comparable";

export interface CoveredCall {
  readonly agent: string;
  readonly callId: string | undefined;
  readonly name: string | undefined;
  readonly coverage: Coverage;
  /** The model call that asked for it. */
  readonly llmActionId: string | undefined;
  /** The action that a hook saw. */
  readonly actionId: string | undefined;
  /** A hook was installed for the client that was asked, and missed it. */
  readonly gap: boolean;
}

/** The tool calls that a routed model's reply asked for. */
export function toolRequestsIn({ channel, event }: Entry) {
  // A client acts on none of a reply that was cut short.
  const requests = channel === "gateway" && event.phase === "completed" ? event.llm?.toolRequests : undefined;
  return (requests ?? []).map(({ callId, name }) => ({
    callId,
    name,
    // Gemini's hooks carry no call id, even where its models give one.
    comparable: callId !== undefined && event.sessionId !== undefined && event.llm?.provider !== "gemini",
  }));
}

/** Cross-checks the actions of one session. Where a model reuses an id, its uses pair off in order. */
export function coverageOf(actions: readonly Action[], installs: HookInstalls): CoveredCall[] {
  const seen = actions.filter(isHookedCall).sort((left, right) => left.first.index - right.first.index);
  const unpaired = new Map<string | undefined, Action[]>();
  for (const action of seen) {
    const sharingId = unpaired.get(callIdOf(action));
    if (sharingId) sharingId.push(action);
    else unpaired.set(callIdOf(action), [action]);
  }

  const hooksAtWork = new Set(seen.map((action) => action.agent));
  const asked = repliesOf(actions).flatMap((reply) => {
    const { agent, event } = reply;
    // The hook may have been installed under another agent's name than the run had.
    const hooked = [agent, ...hooksAtWork].some((owner) =>
      installsAt(installs, owner, timeMicrosOf(reply)).some(({ provider }) => provider === event.adapter),
    );
    return toolRequestsIn(reply).map(({ callId, name, comparable }): CoveredCall => {
      const match = comparable ? unpaired.get(callId)?.shift() : undefined;
      const coverage = comparable ? (match ? "corroborated" : "unobserved") : "not_comparable";
      const gap = coverage === "unobserved" && hooked;
      return { agent, callId, name, coverage, llmActionId: event.actionId, actionId: match?.actionId, gap };
    });
  });

  const routed = actions.some(({ first }) => first.channel === "gateway");
  const unasked = [...unpaired].flatMap(([callId, rest]) =>
    rest.map((action): CoveredCall => {
      const { agent, actionId } = action;
      const coverage = routed && callId !== undefined ? "unrequested" : "not_comparable";
      const name = firstOf(action, (event) => event.name);
      return { agent, callId, name, coverage, llmActionId: undefined, actionId, gap: false };
    }),
  );
  return [...asked, ...unasked];
}

function isHookedCall({ first, request = first }: Action): boolean {
  return (first.channel === "hook" || first.channel === "aep") && request.event.kind === "tool";
}

function callIdOf(action: Action): string | undefined {
  return firstOf(action, (event) => event.callId);
}

function repliesOf(actions: readonly Action[]): Entry[] {
  return actions
    .flatMap(({ entries }) => entries.find((entry) => toolRequestsIn(entry).length > 0) ?? [])
    .sort((left, right) => left.index - right.index);
}
