import { LRUCache } from "lru-cache";
import { type Lease, type Leases, leaseOfToken, type Need, permit } from "../ledger/state/leases.js";
import type { Live } from "../ledger/state/ledger-state.js";
import { LedgerError } from "../proto/errors.js";
import { RateWindow } from "./rate.js";

/** Decides who may use a route, and how often. */
export class Access {
  readonly leases: Live<Leases>;
  readonly #machine: string | undefined;
  readonly #rates = new LRUCache<string, RateWindow>({ max: 10_000, memoMethod: () => new RateWindow() });
  /** Requests without a valid lease are counted and never logged, since anyone can send them. */
  unauthenticated = 0;

  /** `machine` is the joined machine that this runs on, if it is one. */
  constructor(leases: Live<Leases>, machine?: string) {
    this.#machine = machine;
    this.leases = leases;
  }

  /** The lease that a token names, if it allows what is needed now. */
  async authorize(token: string | undefined, need: Need): Promise<Lease> {
    try {
      if (!token)
        throw new LedgerError(
          "lease_missing",
          'this needs "authorization: Bearer <lease>". Get one with "ledger lease issue".',
        );
      return permit(leaseOfToken(await this.leases.current(), token, this.#machine), need, Date.now());
    } catch (error) {
      if (error instanceof LedgerError && error.status === 401) this.unauthenticated += 1;
      throw error;
    }
  }

  /** Spends up to `wanted` of the lease's rate. `refusal` is for whatever lies past `granted`. */
  spend(lease: Lease, wanted: number): { granted: number; refusal?: LedgerError } {
    if (lease.rpm === undefined) return { granted: wanted };
    const now = Date.now();
    const window = this.#rates.memo(lease.id);
    const granted = window.take(lease.rpm, wanted, now);
    if (granted === wanted) return { granted };
    const retryAfterSeconds = window.secondsUntilFree(now);
    const message = `the lease for ${lease.agent} allows ${lease.rpm} a minute. Send again in ${retryAfterSeconds} seconds.`;
    return { granted, refusal: new LedgerError("rate_limited", message, { retryAfterSeconds }) };
  }
}

export function bearerToken(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(authorization ?? "")?.[1];
}
