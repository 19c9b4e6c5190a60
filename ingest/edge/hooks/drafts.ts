// The events that pairing can give, before the hook run's session, time and client are filled in.
import { derivedId } from "../../../ledger/digests.js";
import type { HookTerms } from "../../../ledger/state/installs.js";
import type { Event } from "../../../proto/event.js";
import type { HookRun, OutcomeFacts, RequestFacts } from "./hook-run.js";
import { type Call, callsWhere, type Session, type UnreportedCause } from "./session.js";

export interface Delivered {
  readonly hookRun: HookRun;
  readonly terms: Pick<HookTerms, "agent" | "provider" | "project" | "content">;
  /** The hook run came from the spool. After a crash, the spool may deliver it a second time. */
  readonly late: boolean;
  /** The same run of the handler has already arrived, by the socket or by the spool. */
  readonly again: boolean;
}

/** Everything that a pairing rule may read. */
export interface Situation extends Delivered {
  readonly session: Readonly<Session>;
}

export type Draft = Partial<Event> & { readonly id: string };
type Target = Pick<Call, "actionId" | "personAsked"> & { readonly request: RequestFacts };

/** An action has one event with each `label`. */
export function drafted({ actionId, request }: Target, label: string, facts: Partial<Event>): Draft {
  return { id: `${actionId}.${label}`, actionId, callId: request.callId, name: request.name, ...facts };
}

export function opening(
  facts: RequestFacts,
  flags: Pick<Event, "inferred" | "cause">,
  situation: Situation,
): { call: Target; request: Draft } {
  const { terms, hookRun } = situation;
  // Identical payloads are told apart by counting the earlier ones. Without a session, the process id and time do that.
  const occasion = hookRun.sessionId
    ? callsFromThisPayload(facts, situation).length
    : `${hookRun.delivery}.${hookRun.seenAtMicros}`;
  const call = {
    actionId: derivedId("act", terms.agent, hookRun.source, facts.callId ?? "", occasion),
    request: facts,
  };
  return { call, request: drafted(call, "requested", { phase: "requested", ...facts, ...flags }) };
}

export function closing(call: Target, label: string, facts: OutcomeFacts & Partial<Event>): Draft {
  return drafted(call, label, { ...facts, tool: call.personAsked ? { ...facts.tool, personAsked: true } : facts.tool });
}

export function givingUp(call: Call, cause: UnreportedCause): Draft {
  return closing(call, "unreported", { phase: "unknown", cause, ambiguous: call.doubted });
}

/** A note about the session, or about the payload itself. */
export function noting({ hookRun }: Situation, kind: "session" | "system", cause: string, name?: string): Draft {
  const { source, delivery, seenAtMicros, sessionId } = hookRun;
  return { id: derivedId("evt", source, ...(sessionId ? [] : [delivery, seenAtMicros])), kind, cause, name };
}

export function callsFromThisPayload({ callId }: RequestFacts, { session, hookRun }: Situation): Call[] {
  return callsWhere(session, (call) => call.source === hookRun.source && call.request.callId === callId);
}
