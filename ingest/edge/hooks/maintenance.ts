import { LRUCache } from "lru-cache";
import { report } from "../../../infra/report.js";
import { type HookInstall, healthEvent } from "../../../ledger/state/installs.js";
import { type Lease, renewLease } from "../../../ledger/state/leases.js";
import { messageOf } from "../../../proto/errors.js";
import type { Event } from "../../../proto/event.js";
import { keepRecord } from "../context.js";
import type { HookHost } from "./host.js";

const dayMillis = 86_400_000;
/** A hook's lease ends after this long without use. */
export const hookLeaseMillis = 90 * dayMillis;

export type OnLogged = (install: HookInstall, index: number) => void;

type Host = Pick<HookHost, "keep" | "onLogged" | "installs">;

/**
 * Background work that follows a hook's use: renewing its lease and logging its first event. The agent never waits for
 * it.
 */
export class Maintenance {
  /** The nonces of the self-tests that have arrived. */
  readonly selfTests = new LRUCache<string, true>({ max: 64 });
  readonly #host: Host;
  readonly #onLogged: OnLogged;
  readonly #recording = new Set<string>();

  constructor(host: Host, onLogged: OnLogged) {
    this.#host = host;
    this.#onLogged = onLogged;
    host.onLogged(({ channel, leaseId = "" }, index) => {
      if (channel !== "hook") return;
      host.installs.current().then((installs) => this.#logged(installs.get(leaseId), index), complain);
    });
  }

  /** Renews a lease, at most once a day. */
  renew({ id, expiresAt }: Lease): void {
    const wanted = Date.now() + hookLeaseMillis;
    if (wanted - expiresAt > dayMillis) this.#record(`renew ${id}`, renewLease(id, wanted));
  }

  /** A hook's first entry is a change in its health. */
  #logged(install: HookInstall | undefined, eventIndex: number): void {
    if (!install) return;
    this.#onLogged(install, eventIndex);
    if (install.health.some((change) => change.eventIndex !== undefined)) return;
    this.#record(`first ${install.leaseId}`, healthEvent(install, { state: "observed", reasons: [], eventIndex }));
  }

  /** If this fails, the hook's next event tries again. */
  #record(purpose: string, event: Event): void {
    if (this.#recording.has(purpose)) return;
    this.#recording.add(purpose);
    keepRecord(this.#host, event)
      .catch(complain)
      .finally(() => this.#recording.delete(purpose));
  }
}

function complain(error: unknown): void {
  report("warn", "a hook's record must wait", { cause: messageOf(error) });
}
