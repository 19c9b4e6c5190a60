import type { Attestation } from "../proto/entry.js";
import { LedgerError } from "../proto/errors.js";
import { outlineEvent } from "../proto/event.js";
import type { SourcedEvent } from "../proto/frame.js";
import { ledgerAgent } from "../proto/ids.js";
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
export function admit(event: SourcedEvent, from: Attestation, nowMillis: number): SourcedEvent {
  const { record, rejection, timeMicros } = outlineEvent(event.bytes);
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
