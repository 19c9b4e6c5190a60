import type { Home } from "../../infra/home.js";
import { repeat } from "../../infra/wait.js";
import { Publisher } from "../../ingest/edge/delivery/publisher.js";
import { localTransport } from "../../ingest/edge/delivery/socket.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { issueLease, renewLease, revokeLease } from "../../ledger/state/leases.js";
import { ledgerAttestation } from "../../ledger/state/record.js";

/** A lease for model calls on the chosen routes, and for the SDKs' events. It limits no model and no rate. */
export function routedLease(
  { agent, routes }: { agent: string; routes: readonly string[] },
  ttlMillis: number,
): ReturnType<typeof issueLease> {
  const now = Date.now();
  const scopes = ["gateway:llm", "events:write"] as const;
  return issueLease({ agent, scopes, routes: [...routes, "/events"], expiresAt: now + ttlMillis }, now);
}

/** Keeps renewing a lease. The returned function revokes it, and says whether the revocation was logged in time. */
export function keepLease(home: Home, leaseId: string, ttlMillis: number): (withinMillis: number) => Promise<boolean> {
  const spool = new Spool(home.spool);
  const publisher = new Publisher({ from: ledgerAttestation, transport: localTransport(home), spool });
  let renewedAt = Date.now();
  // It goes by the wall clock, since timers stand still while a laptop sleeps and leases do not.
  const renewIfDue = (): void => {
    if (Date.now() - renewedAt < ttlMillis / 3) return;
    renewedAt = Date.now();
    void publisher.publish(renewLease(leaseId, renewedAt + ttlMillis));
  };
  const stop = repeat(200, renewIfDue, () => {});
  return async (withinMillis) => {
    await stop();
    void publisher.publish(revokeLease(leaseId, Date.now()));
    const logged = await publisher.flush(withinMillis);
    publisher.spoolNow();
    return logged;
  };
}
