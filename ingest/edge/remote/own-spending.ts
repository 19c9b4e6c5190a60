// What this edge has spent itself. While the server is out of reach, budgets count only that.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { warnOnce } from "../../../infra/report.js";
import { type Claim, claimedCharge, overspent } from "../../../ledger/budgets/claim.js";
import { chargeKey, count, forgetPast, noSpending, type Spending } from "../../../ledger/budgets/spending.js";
import { spendingShape, storedSpending } from "../../../ledger/budgets/stored.js";
import type { Event } from "../../../proto/event.js";
import { parsedJson } from "../../../proto/json.js";

export class OwnSpending {
  readonly #path: string;
  readonly #person: string | undefined;
  readonly #spending: Spending;
  readonly #warn = warnOnce("this machine's spending was not stored");

  constructor(home: Home, person: string | undefined) {
    this.#path = join(home.edge, "spending.json");
    this.#person = person;
    this.#spending = spendingShape.safeParse(parsedJson(readIfPresent(this.#path))).data ?? noSpending();
  }

  /** Decides a claim here, in the server's place. */
  grant(claim: Claim): void {
    const refusal = overspent(this.#spending, claim, this.#person, Date.now());
    if (refusal) throw refusal;
    this.granted(claim);
  }

  granted({ agent, actionId, calls, limits }: Claim): void {
    if (limits.length === 0) return;
    const charge = claimedCharge({ agent, person: this.#person }, actionId, calls, Date.now());
    this.#spending.claimed.set(charge.key, charge);
    this.#store();
  }

  /** Replaces the amount reserved for each claimed call with the amount that its event reports. */
  settle(agent: string, events: readonly Event[]): void {
    const spender = { agent, person: this.#person };
    const { claimed } = this.#spending;
    const before = claimed.size;
    for (const event of events)
      if (claimed.has(chargeKey(spender, event.actionId))) count(this.#spending, spender, event, Date.now());
    if (claimed.size < before) this.#store();
  }

  #store(): void {
    forgetPast(this.#spending, Date.now());
    try {
      writeFileSync(`${this.#path}.tmp`, JSON.stringify({ version: 1, ...storedSpending(this.#spending) }), {
        mode: 0o600,
      });
      renameSync(`${this.#path}.tmp`, this.#path);
    } catch (error) {
      this.#warn(error);
    }
  }
}
