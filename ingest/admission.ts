import { sessionPseudonym } from "../ledger/digests.js";
import type { Attestation } from "../proto/entry.js";
import { LedgerError } from "../proto/errors.js";
import { encodeEvent, outlineEvent } from "../proto/event.js";
import { isObject } from "../proto/fields.js";
import { framesOf, frameTooLarge, type SourcedEvent, type Submission } from "../proto/frame.js";
import { ledgerAgent, newId } from "../proto/ids.js";
import { parseStrictJson } from "../proto/json.js";
import { limits } from "../proto/limits.js";
import { type Refused, refused } from "../proto/receipt.js";

/** An event on its way in, or why it is not. A refusal keeps its place, so the rest of a batch goes in. */
export type Candidate = SourcedEvent | Refused;

export function isRefused(candidate: Candidate): candidate is Refused {
  return "code" in candidate;
}

/** Runs one event's reduction, and turns its error into that event's refusal. */
export function candidateOf(reduce: () => SourcedEvent): Candidate {
  try {
    return reduce();
  } catch (error) {
    if (error instanceof LedgerError) return refused(error);
    throw error;
  }
}

/** The check that every event passes before it reaches the writer, whichever way it came. */
function admit(event: SourcedEvent, from: Attestation, nowMillis: number): SourcedEvent {
  const { record, rejection, timeMicros } = event.encodedFrom ?? outlineEvent(event.bytes);
  if ((record && from.agent !== ledgerAgent) || (rejection && from.channel !== "ledger")) {
    throw new LedgerError(
      "event_invalid",
      `${record ? "record" : "rejection"} is for the ledger's own use. Leave it out.`,
    );
  }
  refuseFuture(timeMicros ?? 0, nowMillis);
  return event;
}

export function refuseFuture(timeMicros: number, nowMillis: number): void {
  if (timeMicros / 1000 <= nowMillis + limits.futureMillis) return;
  throw new LedgerError(
    "event_future",
    "the event's time is over 5 minutes ahead of the ledger's clock. Check the producer's clock.",
  );
}

/** Checks the candidates, sends those that pass in order, a frame at a time, and gives each candidate's result. */
export async function sendAdmitted<Answer>(
  from: Attestation,
  candidates: readonly Candidate[],
  send: (frame: Submission) => Promise<readonly Answer[]>,
): Promise<(Answer | Refused)[]> {
  // A joined machine checks times against its own clock. A wrong clock there must not cost its record.
  const now = from.machine ? Number.POSITIVE_INFINITY : Date.now();
  const checked = candidates.map((one) => (isRefused(one) ? one : candidateOf(() => admit(one, from, now))));
  const answers: Answer[] = [];
  for (const events of framesOf(checked.filter((one): one is SourcedEvent => !isRefused(one))))
    answers.push(...(await send({ ...from, events })));
  const remaining = answers.values();
  return checked.map((one) => (isRefused(one) ? one : (remaining.next().value ?? refused("no result"))));
}

/** The note that something from an authenticated producer was refused, where nobody may be waiting to hear it. */
export function rejectionNote(from: Attestation, { code, message }: Pick<Refused, "code" | "message">): Submission {
  const rejection = { code, detail: message.slice(0, 256) };
  const bytes = encodeEvent({ id: newId("rej"), kind: "security", phase: "note", rejection });
  return { ...from, channel: "ledger", events: [{ bytes }] };
}

/** The events of a JSON frame, with each raw session id replaced by its pseudonym. */
export function candidatesInJson(body: Buffer, origin: string): Candidate[] {
  const frame = parseStrictJson(body.toString().trim());
  const events: unknown = isObject(frame) ? frame.events : frame;
  if (!Array.isArray(events) || events.length === 0) {
    throw new LedgerError("frame_malformed", 'this is not a frame with events. Send { "events": [ … ] }.');
  }
  if (events.length > limits.frameEvents) throw frameTooLarge(`${limits.frameEvents} events`);
  const pseudonymous = (event: Record<string, unknown>): Record<string, unknown> =>
    typeof event.sessionId === "string" && event.sessionId !== ""
      ? { ...event, sessionId: sessionPseudonym(origin, event.sessionId) }
      : event;
  return events.map((event) =>
    candidateOf(() => ({ bytes: encodeEvent(isObject(event) ? pseudonymous(event) : event) })),
  );
}
