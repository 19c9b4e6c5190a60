// Exact spending at the gate: what the log shows, and what has been let through but is not in it yet.
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Home } from "../../../infra/home.js";
import { type Amounts, type Charge, type Period, spentIn, windowStart } from "../../../ledger/budgets/spending.js";
import { advance, openTally, saveTally, type Tally } from "../../../ledger/budgets/tally.js";
import { openEvidence } from "../../../ledger/evidence.js";

/** Entries read between two turns of the event loop. */
const stride = 2048;

export const tallyKeyPurpose = "spending v1";

export class Meter {
  readonly #home: Home;
  readonly #key: Uint8Array;
  readonly #unlogged = new Map<string, Charge>();
  #tally: Tally | undefined;
  #readyFrom: number | undefined;
  #reading: Promise<void> | undefined;

  constructor(home: Home, key: Uint8Array) {
    this.#home = home;
    this.#key = key;
  }

  /** Resolves once `spent` covers the log since the index `from`. Only the first call reads: later charges are held. */
  async ready(from: number): Promise<void> {
    if (this.#readyFrom === from) return;
    // A read in hand may have begun before the spool was drained.
    await this.#reading;
    do await this.catchUp(from);
    while (this.#tally?.from !== from);
    this.#readyFrom = from;
  }

  /** Reads what the log has gained. Call it often, so that neither a decision nor a start has much to read. */
  catchUp(from: number): Promise<void> {
    this.#reading ??= this.#read(from).finally(() => {
      this.#reading = undefined;
    });
    return this.#reading;
  }

  spent(agent: string, period: Period, now: number): Amounts {
    return spentIn(this.#tally?.spending ?? new Map(), this.#unlogged.values(), agent, period, now);
  }

  /** Counts a charge, in place of any earlier one for its action. Call it before the log can show its event. */
  hold(charge: Charge | undefined): void {
    if (charge) this.#unlogged.set(charge.key, charge);
  }

  release(charge: Charge | undefined): void {
    if (charge) this.#unlogged.delete(charge.key);
  }

  async #read(from: number): Promise<void> {
    const { log } = openEvidence(this.#home);
    const now = Date.now();
    const tally = this.#tally?.from === from ? this.#tally : openTally(this.#home, this.#key, log, from, now);
    const before = tally.size;
    while (tally.size < log.size) {
      for (const { key } of advance(tally, log, Math.min(log.size, tally.size + stride))) this.#unlogged.delete(key);
      await yieldTurn();
    }
    this.#tally = tally;
    for (const charge of this.#unlogged.values()) if (charge.atMillis < windowStart("month", now)) this.release(charge);
    if (tally.size > before) await saveTally(this.#home, this.#key, log, tally, now);
  }
}
