// Erasures are records in the log. Content that is gone with no such record is missing, not erased.
import * as z from "zod/mini";
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { parsedIn, type RecordFold, recordEvent } from "../state/record.js";
import type { Content } from "./digest.js";
import { expiresAsDetails } from "./expiry.js";

/** What to erase: all of a person's, an action, a session, or all that was stored before a time, in milliseconds since 1970. */
export type Selector =
  { person: string } | { actionId: string } | { sessionId: string } | { before: number; only?: "details" | undefined };

export interface Erasure {
  readonly selector: Selector;
  readonly cause: "request" | "retention";
  /** Other actions that lost a part, because it shared chunks with what was selected. */
  readonly touched: readonly string[];
  /** How many parts were erased, including those of the `touched` actions. */
  readonly parts: number;
  readonly at: number;
}

const erasureRecord = z.object({
  selector: z.union([
    z.object({ person: z.string() }),
    z.object({ actionId: z.string() }),
    z.object({ sessionId: z.string() }),
    z.object({ before: z.number(), only: z.optional(z.literal("details")) }),
  ]),
  cause: z.enum(["request", "retention"]),
  touched: z.array(z.string()),
  parts: z.number(),
  at: z.number(),
});

const type = "vault_erasure";
const idsInRecord = 300;
/** Content is stored a moment before or after its event's time. */
const slackMillis = 5000;

/** One record, or several if `touched` is long. Only the first counts the parts. */
export function erasureEvents(erasure: Erasure): Event[] {
  return Array.from({ length: Math.max(1, Math.ceil(erasure.touched.length / idsInRecord)) }, (_, place) => {
    const touched = erasure.touched.slice(place * idsInRecord, (place + 1) * idsInRecord);
    return recordEvent(type, { ...erasure, touched, parts: place === 0 ? erasure.parts : 0 });
  });
}

export const erasureFold: RecordFold<Erasure[]> = {
  types: [type],
  initial: () => [],
  evolve(erasures, entry) {
    const erasure = parsedIn(entry, type, erasureRecord);
    if (erasure) erasures.push(erasure);
    return erasures;
  },
};

/** Whether an erasure accounts for the absence of an entry's content. */
export function covers({ selector, touched, at }: Erasure, entry: Entry, content?: Content): boolean {
  const { actionId = "", sessionId } = entry.event;
  const earliest = Math.min(timeMicrosOf(entry), entry.recordedAtMicros) / 1000 - slackMillis;
  if (earliest > at) return false;
  if (touched.includes(actionId)) return true;
  if ("person" in selector) return selector.person === entry.person;
  if ("before" in selector) return earliest < selector.before && (!selector.only || expiresAsDetails(content?.role));
  return "actionId" in selector ? selector.actionId === actionId : selector.sessionId === sessionId;
}
