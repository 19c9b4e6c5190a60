// How `ledger wrap` tells the gateway of a run and its keys. The keys cross the home's socket, and are never stored.
import type { Home } from "../../../infra/home.js";
import { askSocket } from "../../../infra/socket.js";
import { waitFor } from "../../../infra/wait.js";
import type { UpstreamChoice, VendorName } from "./vendor.js";

export interface Binding {
  readonly leaseId: string;
  /** The lease of a run that this one is inside. That run's upstreams stand in for any that this one lacks. */
  readonly outerLeaseId?: string | undefined;
  /** The run's session pseudonym, for calls whose client names no session of its own. */
  readonly sessionId: string;
  /** The run's process action. */
  readonly parentActionId?: string | undefined;
  readonly adapter?: string | undefined;
  /** `upstreamIn` reads these from a shell. What is left out comes from the service's configuration. */
  readonly upstreams: Partial<Record<VendorName, UpstreamChoice>>;
}

export interface BoundLease {
  /** The vendors for which the gateway has a key for this run. */
  readonly keyed: readonly VendorName[];
  /** Waits until the lease's calls have ended and their events have receipts. Says whether that was in time. */
  settle(timeoutMillis: number): Promise<boolean>;
  /** Makes the gateway forget the keys. The lease can make no more model calls. */
  release(): Promise<void>;
}

const rebindMillis = 500;

/** Binds a lease to a run. It repeats that until `release`, because a service that restarts forgets its bindings. */
export async function bindLease(home: Home, binding: Binding): Promise<BoundLease> {
  const ask = <T>(path: string, body: object, millis: number): Promise<T> =>
    askSocket<T>(home.ingestSocket, `/gateway/${path}`, body, millis);
  const { leaseId } = binding;
  const { keyed } = await ask<Pick<BoundLease, "keyed">>("bind", binding, 10_000);
  let binds: Promise<unknown> = Promise.resolve();
  const timer = setInterval(() => {
    binds = ask("bind", binding, rebindMillis).catch(() => {});
  }, rebindMillis).unref();
  return {
    keyed,
    async settle(timeoutMillis) {
      const deadline = Date.now() + timeoutMillis;
      const settled = async (): Promise<boolean> => {
        const left = Math.max(1, deadline - Date.now());
        const answer = ask<{ settled: boolean }>("settle", { leaseId, timeoutMillis: left }, left + 100);
        return (await answer.catch(() => undefined))?.settled ?? false;
      };
      return (await waitFor(settled, timeoutMillis, 100)) ?? false;
    },
    async release() {
      clearInterval(timer);
      await binds;
      await ask("release", { leaseId }, 1000).catch(() => {});
    },
  };
}
