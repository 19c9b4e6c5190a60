import { warnOnce } from "../../../infra/report.js";
import { repeat } from "../../../infra/wait.js";
import { ledgerAttestation, recordEvent } from "../../../ledger/state/record.js";
import type { Attestation } from "../../../proto/entry.js";
import { encodeEvent } from "../../../proto/event.js";
import type { SourcedEvent } from "../../../proto/frame.js";
import { eventsIn, overflowType, type Spool, type SpoolItem } from "./spool.js";

/**
 * Logs a run of items of one type, in order. It returns those that can never be logged, with a code
 * for why. If it throws, the whole run is offered again later.
 */
export type SpoolHandler = (items: readonly SpoolItem[]) => Promise<readonly { name: string; cause: string }[]>;

interface Submitter {
  submit(from: Attestation, events: readonly SourcedEvent[]): Promise<unknown>;
}

const runBytes = 4 * 1024 * 1024;

/** Empties the home's spool into the log, oldest first. */
export class SpoolDrain {
  readonly spool: Spool;
  readonly #intake: Submitter;
  readonly #handlers = new Map<string, SpoolHandler>();
  #running: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(spool: Spool, intake: Submitter) {
    this.spool = spool;
    this.#intake = intake;
    this.handle(overflowType, async (items) => items.map(({ name }) => ({ name, cause: overflowType })));
  }

  handle(type: string, handler: SpoolHandler): void {
    this.#handlers.set(type, handler);
  }

  /** Resolves once all that was in the spool at the call has been logged. Rejects while the ledger is away. */
  flush(): Promise<void> {
    // A pass that has already listed the folder could miss a new item, so callers share the next one.
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      const pass = this.#pass();
      this.#running = pass.catch(() => {});
      return pass;
    });
    return this.#next;
  }

  /** Drains for as long as the process lives. */
  keepFlushing(): void {
    repeat(100, () => this.flush(), warnOnce("the spool must wait"));
  }

  async #pass(): Promise<void> {
    let run: SpoolItem[] = [];
    let bytes = 0;
    for (const name of this.spool.names()) {
      const item = this.spool.read(name);
      if (item === undefined) continue;
      if (item === "unreadable" || item.type !== run[0]?.type || bytes > runBytes) {
        await this.#deliver(run);
        [run, bytes] = [[], 0];
      }
      if (item === "unreadable") {
        await this.#giveUp(name, "unreadable");
      } else {
        run.push(item);
        bytes += item.body.length;
      }
    }
    await this.#deliver(run);
    // Only now is there room again. The next pass logs the gap.
    this.spool.closeOverflows();
  }

  async #deliver(run: readonly SpoolItem[]): Promise<void> {
    if (!run[0]) return;
    const handler = this.#handlers.get(run[0].type);
    const hopeless = handler ? await handler(run) : run.map(({ name }) => ({ name, cause: "unknown_type" }));
    for (const { name, cause } of hopeless) await this.#giveUp(name, cause);
    for (const { name } of run) this.spool.remove(name);
  }

  /** A gap must never look like success, so it is logged. */
  async #giveUp(name: string, cause: string): Promise<void> {
    const gap = recordEvent("spool_gap", { item: name, events: eventsIn(name), cause }, `gap:${name}`);
    await this.#intake.submit(ledgerAttestation, [{ bytes: encodeEvent(gap) }]);
    this.spool.setAside(name);
  }
}
