import type { Identity } from "../../ingest/edge/delivery/http.js";
import { digestJson, sessionPseudonym } from "../../ledger/digests.js";
import type { Event } from "../../proto/event.js";
import { pseudonymPattern } from "../../proto/ids.js";

/** An event whose session and content are still in the clear. It is only ever in memory. */
export interface Draft {
  readonly event: Event;
  readonly session: string | undefined;
  /** Canonical JSON, taken at the call, since the agent may change its values afterwards. */
  readonly input: string | undefined;
  readonly output: string | undefined;
  /** The request that keeps its details. */
  readonly details?: string | undefined;
}

/** Marks a session id that waits in a spool for the log's origin, which its pseudonym needs. */
export const unresolvedSession = "unresolved:";

/** Completes a draft's event. Without a key the content leaves only its size: a plain hash can be guessed. */
export function seal({ event, session, input, output }: Draft, identity: Identity | undefined): Event {
  if (session) event.sessionId = identity ? pseudonym(identity.origin, session) : deferred(session);
  const key = identity?.digestKey;
  if (input !== undefined) {
    event.inputBytes = Buffer.byteLength(input);
    if (key) event.inputDigest = digestJson(key, event, input).digest;
  }
  if (output !== undefined) {
    event.outputBytes = Buffer.byteLength(output);
    if (key) event.outputDigest = digestJson(key, event, output).digest;
  }
  return event;
}

export function resolveSession(event: Event, origin: string): Event {
  if (!event.sessionId?.startsWith(unresolvedSession)) return event;
  const session = Buffer.from(event.sessionId.slice(unresolvedSession.length), "base64url").toString();
  return { ...event, sessionId: sessionPseudonym(origin, session) };
}

function deferred(session: string): string {
  if (pseudonymPattern.test(session)) return session;
  // An id holds 160 characters.
  return unresolvedSession + Buffer.from(session).subarray(0, 111).toString("base64url");
}

let last = { origin: "", session: "", pseudonym: "" };

function pseudonym(origin: string, session: string): string {
  if (last.session !== session || last.origin !== origin)
    last = { origin, session, pseudonym: sessionPseudonym(origin, session) };
  return last.pseudonym;
}
