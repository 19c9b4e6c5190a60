import { LedgerError } from "../proto/errors.js";

/** A bound on how much work is in hand at once. What does not fit is refused at once, rather than queued. */
export class Allowance {
  readonly #limit: number;
  #used = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Takes a share, and returns the function that gives it back. */
  take(amount: number): () => void {
    if (this.#used > 0 && this.#used + amount > this.#limit) {
      throw new LedgerError("overloaded", "the ledger has too much in hand. Wait a second, then send the same again.");
    }
    this.#used += amount;
    return () => {
      this.#used -= amount;
    };
  }
}
