// What pairing knows of one agent's session. It is a fold of that session's events, so the log can rebuild it.
import { runSessionCause } from "../../../ledger/coverage/client-sessions.js";
import { promptCause } from "../../../ledger/details/format.js";
import type { Event, Phase, Ruling } from "../../../proto/event.js";

/** An event with the source digest, in base64, of the payload that gave it. */
export interface Paired {
  readonly event: Event;
  readonly source: string;
}

export interface Call {
  readonly actionId: string;
  readonly request: Event;
  readonly source: string;
  /** How many of the session's events came before its request. */
  readonly place: number;
  ruling?: Ruling | undefined;
  /** While it waits for an approval: when that began, in milliseconds since 1970. */
  heldSince?: number | undefined;
  personAsked?: boolean;
  /** An ambiguous result was given to an identical call, and may really have belonged to this one. */
  doubted?: boolean;
  /** Its latest outcome. `reported` is for one that the tool itself gave. */
  closed?: { phase: Phase; source: string; place: number; atMicros: number; reported: boolean };
  /** What a permission prompt for it would show, as a digest. The log does not keep this. */
  subject?: string;
}

export interface Session {
  readonly calls: Map<string, Call>;
  readonly promptSources: Set<string>;
  /** How many prompts were kept, and the newest. */
  prompts: number;
  lastPrompt?: { source: string; place: number; atMicros: number };
  /** The wrapped run that it was last said to be under. */
  runSessionId?: string | undefined;
  events: number;
  ended: boolean;
}

/** The causes of an `unknown` that says only that no result came. */
const unreportedCauses = ["stopped", "turn_ended", "session_ended"] as const;
export type UnreportedCause = (typeof unreportedCauses)[number];

export function newSession(): Session {
  return { calls: new Map(), promptSources: new Set(), prompts: 0, events: 0, ended: false };
}

export function evolve(session: Session, { event, source }: Paired): void {
  const place = session.events++;
  const { actionId = "", phase, cause } = event;
  session.ended = cause === "session_ended" && phase === "note";
  if (cause === runSessionCause) session.runSessionId = event.name;
  if (cause === promptCause) {
    session.prompts += 1;
    session.lastPrompt = { source, place, atMicros: event.timeMicros ?? 0 };
  }
  if (phase === "requested") session.calls.set(actionId, { actionId, request: event, source, place });
  const call = session.calls.get(actionId);
  if (!call || phase === "requested") return;
  if (phase === "decided") {
    call.ruling = event.decision?.ruling;
    call.heldSince = call.ruling === "ask" && event.decision?.approvalId ? (event.timeMicros ?? 0) / 1000 : undefined;
  } else if (phase === "note") {
    if (cause !== "person_asked") return;
    call.personAsked = true;
    session.promptSources.add(source);
  } else {
    const reported = phase !== "denied" && !unreportedCauses.some((known) => known === cause);
    call.closed = { phase, source, place, atMicros: event.timeMicros ?? 0, reported };
    if (!event.ambiguous) return;
    for (const twin of openCalls(session)) twin.doubted ||= twin.request.inputDigest === call.request.inputDigest;
  }
}

export function openCalls(session: Session): Call[] {
  return callsWhere(session, (call) => !call.closed);
}

/** Oldest first. */
export function callsWhere(session: Session, matches: (call: Call) => boolean): Call[] {
  const found = [];
  for (const call of session.calls.values()) if (matches(call)) found.push(call);
  return found;
}
