import { Recent } from "../../../infra/recent.js";
import { report } from "../../../infra/report.js";
import { type HookInstall, healthEvent } from "../../../ledger/state/installs.js";
import { type Lease, renewLease } from "../../../ledger/state/leases.js";
import { ledgerAttestation } from "../../../ledger/state/record.js";
import { messageOf } from "../../../proto/errors.js";
import { type Event, encodeEvent } from "../../../proto/event.js";
import type { HookHost } from "./host.js";

const dayMillis = 86_400_000;
/** A hook's lease ends after this long without use. */
export const hookLeaseMillis = 90 * dayMillis;

export type OnLogged = (install: HookInstall, index: number) => void;

/** What follows from a hook's use, and that the agent need not wait for. */
export class Upkeep {
  /** The nonces of the self-tests that have arrived. */
  readonly selfTests = new Recent<string, true>(64);
  readonly #host: Pick<HookHost, "submit">;
  readonly #onLogged: OnLogged;
  readonly #recording = new Set<string>();

  constructor(host: Pick<HookHost, "submit">, onLogged: OnLogged) {
    this.#host = host;
    this.#onLogged = onLogged;
  }

  /** Renews a lease, at most once a day. */
  renew({ id, expiresAt }: Lease): void {
    const wanted = Date.now() + hookLeaseMillis;
    if (wanted - expiresAt > dayMillis) this.#record(`renew ${id}`, renewLease(id, wanted));
  }

  /** A hook's first entry is a change in its health. */
  logged(install: HookInstall, eventIndex: number | undefined): void {
    if (eventIndex === undefined) return;
    this.#onLogged(install, eventIndex);
    if (install.health.some((change) => change.eventIndex !== undefined)) return;
    this.#record(`first ${install.leaseId}`, healthEvent(install, { state: "observed", reasons: [], eventIndex }));
  }

  /** If this fails, the hook's next event tries again. */
  #record(purpose: string, event: Event): void {
    if (this.#recording.has(purpose)) return;
    this.#recording.add(purpose);
    this.#host
      .submit(ledgerAttestation, [{ bytes: encodeEvent(event) }])
      .catch((error: unknown) => report("warn", "a hook's record must wait", { cause: messageOf(error) }))
      .finally(() => this.#recording.delete(purpose));
  }
}
