// The events that pairing can give, before the sighting's session, time and client are filled in.
import { derivedId } from "../../../ledger/digests.js";
import type { HookTerms } from "../../../ledger/state/installs.js";
import type { Event } from "../../../proto/event.js";
import { type Call, callsWhere, type Session, type UnreportedCause } from "./session.js";
import type { OutcomeFacts, RequestFacts, Sighting } from "./sighting.js";

export interface Delivered {
  readonly sighting: Sighting;
  readonly terms: Pick<HookTerms, "agent" | "provider" | "project" | "content">;
  /** It waited in the spool, which a crash can replay. */
  readonly late: boolean;
  /** This very run of the handler has already arrived by the other path. */
  readonly again: boolean;
}

/** All that a rule may look at. */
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
  const { terms, sighting } = situation;
  // With no session there is no history to count in.
  const occasion = sighting.sessionId
    ? callsFromThisPayload(facts, situation).length
    : `${sighting.delivery}.${sighting.seenAtMicros}`;
  const call = {
    actionId: derivedId("act", terms.agent, sighting.source, facts.callId ?? "", occasion),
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
export function noting({ sighting }: Situation, kind: "session" | "system", cause: string, name?: string): Draft {
  const { source, delivery, seenAtMicros, sessionId } = sighting;
  return { id: derivedId("evt", source, ...(sessionId ? [] : [delivery, seenAtMicros])), kind, cause, name };
}

export function callsFromThisPayload({ callId }: RequestFacts, { session, sighting }: Situation): Call[] {
  return callsWhere(session, (call) => call.source === sighting.source && call.request.callId === callId);
}
