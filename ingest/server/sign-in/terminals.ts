// A terminal signs in by way of a browser: it shows a code, and its person types that into Watch. A link alone would
// not do, since an agent could open it in a browser that is already signed in.
import { randomInt } from "node:crypto";
import { LRUCache } from "lru-cache";
import { codeMillis, type Wanted } from "../../../ledger/sign-in/protocol.js";
import type { Lease } from "../../../ledger/state/leases.js";
import type { Machine } from "../../../ledger/state/machines.js";
import { LedgerError } from "../../../proto/errors.js";
import type { SignIns } from "./sign-ins.js";

/** RFC 8628's alphabet, which spells no words and has no look-alikes. */
const letters = "BCDFGHJKLMNPQRSTVWXZ";

interface Waiting {
  readonly code: string;
  readonly wanted: Wanted;
  readonly expiresAt: number;
}

export class Terminals {
  readonly #signIns: SignIns;
  /**
   * Waiting codes, by person. So nobody can be tricked into signing in another's machine, and no machine can evict
   * others' codes.
   */
  readonly #waiting = new LRUCache<string, Waiting[]>({ max: 4096 });

  constructor(signIns: SignIns) {
    this.#signIns = signIns;
  }

  ask({ person, ci }: Machine, wanted: Wanted): { code: string } {
    if (ci) throw new LedgerError("sign_in_refused", "a CI job can only record. Sign in on your own machine.");
    const code = Array.from({ length: 8 }, () => letters.charAt(randomInt(letters.length))).join("");
    const expiresAt = Date.now() + codeMillis;
    this.#waiting.set(person, [...(this.#waiting.get(person) ?? []).slice(-7), { code, wanted, expiresAt }]);
    return { code: `${code.slice(0, 4)}-${code.slice(4)}` };
  }

  async confirm({ id, signIn, expiresAt }: Lease, typed: string): Promise<void> {
    // Otherwise a terminal's sign-in that only reads could give itself one that approves.
    if (signIn?.via !== "oidc" || signIn.confirmedBy)
      throw new LedgerError("lease_forbidden", "only a browser that signed in at the provider can confirm a code.");
    const [code, now] = [typed.toUpperCase().replace(/[\s-]/g, ""), Date.now()];
    const own = this.#waiting.get(signIn.person) ?? [];
    const found = own.find((one) => one.code === code && now < one.expiresAt);
    if (!found)
      throw new LedgerError(
        "not_found",
        "none of your machines is showing that code. It lasts five minutes, and the machine must have joined under the email that you signed in with.",
      );
    this.#waiting.set(
      signIn.person,
      own.filter((one) => one !== found),
    );
    const millis = Math.min(found.wanted.millis, expiresAt - now);
    await this.#signIns.issue({ ...signIn, confirmedBy: id }, { ...found.wanted, millis });
  }
}
