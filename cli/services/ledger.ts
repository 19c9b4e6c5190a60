import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../../infra/home.js";
import { serveJson } from "../../infra/json-server.js";
import { type Lock, tryLock } from "../../infra/lock.js";
import { waitFor } from "../../infra/wait.js";
import { startNode } from "../../ledger/cluster/node.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import { brokerOf } from "./connect.js";
import type { StartService } from "./plan.js";

export const start: StartService = async ({ home, plan, halt }) => {
  const lock = await lockForWriting(home);
  const keyring = loadKeyring(home);
  const connection = await brokerOf(home, plan.natsUrl)("core");
  const node = await startNode(connection, home, keyring, halt).catch((error: unknown) =>
    Promise.reject(asReadOnly(error)),
  );
  const server = await serveJson(home.ledgerSocket, {
    "/state": node.state,
    "/promote": ({ streamLost }: { streamLost: boolean }) => node.promote(streamLost),
  });
  return async () => {
    server.close();
    await node.stop();
    // The last receipts should leave, but a broker that is away must not hold up the stop.
    await Promise.race([connection.flush().catch(() => {}), sleep(1000)]);
    lock.release();
  };
};

/** Waits a moment for a writer that is on its way out. */
export async function lockForWriting(home: Home): Promise<Lock> {
  const lock = await waitFor(() => tryLock(home.run, "writer"), 5000, 50);
  if (lock) return lock;
  throw new LedgerError("already_running", `another process is writing the log in ${home.root}. Stop it first.`);
}

/** Signing anything on top of a damaged or shortened log could fork it. */
export function asReadOnly(error: unknown): unknown {
  if (!hasCode(error, "tampered", "rollback")) return error;
  const remedy =
    'Put back a whole copy of the home, or run "ledger up --new-log" to archive this log and start another';
  return new LedgerError(
    "read_only",
    `this home is read-only (${LedgerError.of(error).code}): ${messageOf(error)} ${remedy}.`,
  );
}
