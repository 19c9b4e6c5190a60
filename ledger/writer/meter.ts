// The writer's count of what has been spent. It includes entries that are not signed yet, so no claim can slip between.
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { type Claim, overspent } from "../budgets/claim.js";
import { advance, openTally, saveTally, type Tally } from "../budgets/tally.js";
import { policyFold, type SealedPolicy } from "../state/policy.js";
import { foldRecords } from "../state/record.js";
import type { Store } from "./store.js";

/** Entries read between two turns of the event loop. */
const stride = 2048;

export class Meter {
  readonly #store: Store;
  readonly #key: Uint8Array;
  #policy: SealedPolicy | undefined;
  #tally: Tally | undefined;
  #savedSize = 0;

  constructor(store: Store, key: Uint8Array) {
    this.#store = store;
    this.#key = key;
    this.#policy = foldRecords(policyFold, store.index.reader().records(policyFold.types));
  }

  /** Call with the records of each commit. */
  add(records: readonly Entry[]): void {
    for (const entry of records)
      if (entry.event.record?.type === "policy") this.#policy = policyFold.evolve(this.#policy, entry);
  }

  /** Reads what the log has gained. Call it often, so that neither a claim nor a start has much to read. */
  async catchUp(): Promise<void> {
    const { home, log } = this.#store;
    for (let tally = this.#open(); tally; tally = this.#open()) {
      advance(tally, log, Math.min(log.size, tally.size + stride));
      if (tally.size === log.size) break;
      await yieldTurn();
    }
    if (!this.#tally || this.#tally.size === this.#savedSize) return;
    this.#savedSize = this.#tally.size;
    await saveTally(home, this.#key, log, this.#tally, Date.now());
  }

  refusalOf(claim: Claim, person: string | undefined): LedgerError | undefined {
    const { log } = this.#store;
    const tally = this.#open();
    if (!tally) return undefined;
    // Receipts must not wait while a month of entries is read.
    if (log.size - tally.size > 32 * stride)
      return new LedgerError(
        "overloaded",
        "the ledger is still counting this month's spending. Try again in a moment.",
      );
    advance(tally, log);
    return overspent(tally.spending, claim, person, Date.now());
  }

  #open(): Tally | undefined {
    const { home, log } = this.#store;
    const from = this.#policy?.meteredFrom;
    if (this.#tally?.from !== from)
      this.#tally = from === undefined ? undefined : openTally(home, this.#key, log, from, Date.now());
    return this.#tally;
  }
}
