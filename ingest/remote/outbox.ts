// A remote producer has no ingest service to drain its spool, so it sends the items again itself.
import { isRetryable, LedgerError } from "../../proto/errors.js";
import { decodeSubmission, frameLength, type SourcedEvent, type Submission } from "../../proto/frame.js";
import { limits } from "../../proto/limits.js";
import { isLogged, type Refused } from "../../proto/receipt.js";
import type { Spool } from "../spool/spool.js";
import type { Transport } from "../transport.js";

export interface Outbox {
  readonly spool: Spool;
  readonly transport: Transport;
  /** Told of each event that is refused for good, and of each item that is set aside as unreadable. */
  readonly onRefusal: (refusal: Pick<Refused, "code" | "message">) => void;
}

/**
 * Sends the named items in order, small ones together, until the time `until`. An item is removed once
 * each of its events has a receipt or a final refusal. It throws if the rest must wait.
 */
export async function sendSpooled(outbox: Outbox, names: readonly string[], until = Infinity): Promise<void> {
  let batch: { from: Submission; names: string[]; events: SourcedEvent[] } | undefined;

  async function sendBatch(): Promise<void> {
    if (!batch) return;
    await sendAll(outbox, { ...batch.from, events: batch.events });
    for (const name of batch.names) outbox.spool.remove(name);
    batch = undefined;
  }

  for (const name of names) {
    const item = submissionIn(outbox, name);
    if (!item) continue;
    const isFull = (batch?.events.length ?? 0) + item.events.length > limits.frameEvents;
    if (isFull || batch?.from.agent !== item.agent || batch.from.channel !== item.channel) await sendBatch();
    if (!batch && Date.now() >= until) return;
    batch ??= { from: item, names: [], events: [] };
    batch.names.push(name);
    batch.events.push(...item.events);
  }
  await sendBatch();
}

async function sendAll({ transport, onRefusal }: Outbox, submission: Submission): Promise<void> {
  for (let start = 0; start < submission.events.length; ) {
    const events = submission.events.slice(start, start + frameLength(submission.events, start));
    const { results } = await transport({ ...submission, events });
    if (results.length !== events.length)
      throw new LedgerError("ledger_unavailable", "the receipt is incomplete. Check the address.");
    for (const result of results) {
      if (isLogged(result)) continue;
      if (isRetryable(result.status)) throw LedgerError.from(result.code, result.message);
      onRefusal(result);
    }
    start += events.length;
  }
}

function submissionIn({ spool, onRefusal }: Outbox, name: string): Submission | undefined {
  const item = spool.read(name);
  if (item === undefined) return undefined;
  try {
    if (item !== "unreadable" && item.type === "events") return decodeSubmission(item.body);
  } catch {
    // Set aside below.
  }
  spool.setAside(name);
  const message = `the spool item ${name} is damaged, and its events are not logged. See ${spool.folder}/set-aside.`;
  onRefusal({ code: "file_unreadable", message });
  return undefined;
}
