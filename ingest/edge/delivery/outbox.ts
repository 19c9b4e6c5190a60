// A remote producer has no ingest service to drain its spool, so it sends the items again itself.
import { isRetryable, LedgerError } from "../../../proto/errors.js";
import { encodeEvent } from "../../../proto/event.js";
import { decodeSubmission, frameLength, type SourcedEvent, type Submission } from "../../../proto/frame.js";
import { limits } from "../../../proto/limits.js";
import { isLogged, type Refused, refused } from "../../../proto/receipt.js";
import { eventsIn, overflowType, type Spool } from "./spool.js";
import type { Transport } from "./transport.js";

type OnRefusal = (refusal: Pick<Refused, "code" | "message">) => void;

interface Waiting extends SourcedEvent {
  readonly item: string;
  readonly isLast: boolean;
}

export class Outbox {
  readonly spool: Spool;
  readonly #transport: Transport;
  readonly #onRefusal: OnRefusal;
  /** How far a part-sent item has got. Repeats spend a lease's rate, so starting over might never end. */
  #progress = { item: "", events: 0 };

  /** `onRefusal` is told of each event that is refused for good, and of each item that is set aside as unreadable. */
  constructor(spool: Spool, transport: Transport, onRefusal: OnRefusal) {
    this.spool = spool;
    this.#transport = transport;
    this.#onRefusal = onRefusal;
  }

  /**
   * Sends the named items in order, small ones together, until the time `until`. An item is removed once
   * each of its events has a receipt or a final refusal. It throws if the rest must wait.
   */
  async send(names: readonly string[], until = Infinity): Promise<void> {
    let from: Submission | undefined;
    let batch: Waiting[] = [];
    for (const item of names) {
      const next = this.#read(item);
      if (!next) continue;
      const isFull = batch.length + next.events.length > limits.frameEvents;
      if (from && (isFull || from.agent !== next.agent || from.channel !== next.channel)) {
        await this.#sendBatch(from, batch);
        if (Date.now() >= until) return;
        batch = [];
      }
      from = next;
      const events = next.events.slice(this.#progress.item === item ? this.#progress.events : 0);
      batch.push(...events.map((event, place) => ({ ...event, item, isLast: place === events.length - 1 })));
    }
    if (from) await this.#sendBatch(from, batch);
    this.spool.closeOverflows();
  }

  async #sendBatch(from: Submission, batch: readonly Waiting[]): Promise<void> {
    for (let start = 0; start < batch.length; ) {
      const events = batch.slice(start, start + frameLength(batch, start));
      const { results } = await this.#transport({ ...from, events });
      events.forEach(({ item, isLast }, place) => {
        const result = results[place] ?? refused("the receipt is incomplete");
        if (!isLogged(result) && isRetryable(result.status)) throw LedgerError.from(result.code, result.message);
        if (!isLogged(result)) this.#onRefusal(result);
        if (isLast) this.spool.remove(item);
        else this.#progress = { item, events: this.#progress.item === item ? this.#progress.events + 1 : 1 };
      });
      start += events.length;
    }
  }

  #read(name: string): Submission | undefined {
    const item = this.spool.read(name);
    if (item === undefined) return undefined;
    if (item !== "unreadable" && item.type === overflowType) return gapNote(name);
    try {
      const submission = item !== "unreadable" && item.type === "events" && decodeSubmission(item.body);
      if (submission && submission.events.length > 0) return submission;
    } catch {
      // Set aside below.
    }
    this.spool.setAside(name);
    const message = `the spool item ${name} is damaged, and its events are not logged. See ${this.spool.folder}/set-aside.`;
    this.#onRefusal({ code: "file_unreadable", message });
    return undefined;
  }
}

/** A remote producer cannot write the ledger's records, so it notes its gap under its own credential. */
function gapNote(item: string): Submission {
  const note = {
    id: `gap:${item}`,
    kind: "system",
    phase: "note",
    cause: "spool_gap",
    name: `${eventsIn(item)} events lost`,
  } as const;
  return { agent: "", channel: "api", events: [{ bytes: encodeEvent(note) }] };
}
