// Sends spooled frames on. The home's spool, a joined machine's outgoing spool and an SDK's own all go through here.
import type { Attestation } from "../../../proto/entry.js";
import { isRetryable, LedgerError } from "../../../proto/errors.js";
import { framesOf, type SourcedEvent, type Submission } from "../../../proto/frame.js";
import { type Refused, refused } from "../../../proto/receipt.js";
import type { SpoolHandler } from "./drain.js";
import type { Spool, SpoolItem } from "./spool.js";
import type { Kept } from "./transport.js";

export interface FrameRoute {
  /** An item's frame, as it is to be sent. It throws if the item can never be. */
  open(item: SpoolItem): Submission;
  send(frame: Submission): Promise<readonly Kept[]>;
  /** Told of each event that is refused for good. */
  onRefusal(refusal: Refused, from: Attestation, item: string): unknown;
  /** Awaited before items are removed, once each of their events has gone on or been refused. */
  onSent?(items: readonly string[]): unknown;
}

interface Waiting extends SourcedEvent {
  readonly item: string;
  readonly isLast: boolean;
}

/** A handler that sends items in order, with neighbours from one producer in one frame. */
export function sendingFrames(spool: Spool, route: FrameRoute): SpoolHandler {
  /**
   * Progress through a partly sent item. Repeats count against a lease's rate limit, so starting over might never
   * finish.
   */
  let progress = { item: "", events: 0 };

  async function send(from: Attestation, events: readonly Waiting[]): Promise<void> {
    const results = await route.send({ ...from, events });
    const sent: string[] = [];
    try {
      for (const [place, { item, isLast }] of events.entries()) {
        const result = results[place] ?? refused("the receipt is incomplete");
        if ("code" in result && isRetryable(result.status)) throw LedgerError.from(result.code, result.message);
        if ("code" in result) await route.onRefusal(result, from, item);
        if (isLast) sent.push(item);
        else progress = { item, events: progress.item === item ? progress.events + 1 : 1 };
      }
    } finally {
      if (sent.length > 0) await route.onSent?.(sent);
      for (const item of sent) spool.remove(item);
    }
  }

  return async (items) => {
    const undeliverable = [];
    const batches: { from: Attestation; events: Waiting[] }[] = [];
    for (const item of items) {
      try {
        const { events: all, ...from } = route.open(item);
        const events = all
          .map((event, place) => ({ ...event, item: item.name, isLast: place === all.length - 1 }))
          .slice(progress.item === item.name ? progress.events : 0);
        const last = batches.at(-1);
        if (last && isSameProducer(last.from, from)) last.events.push(...events);
        else batches.push({ from, events });
      } catch (error) {
        undeliverable.push({ name: item.name, cause: LedgerError.of(error).code });
      }
    }
    for (const { from, events } of batches) for (const frame of framesOf(events)) await send(from, frame);
    return undeliverable;
  };
}

function isSameProducer(left: Attestation, right: Attestation): boolean {
  return (["agent", "channel", "leaseId", "late"] as const).every((field) => left[field] === right[field]);
}
