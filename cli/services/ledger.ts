import { brokerAt } from "../../infra/broker/connection.js";
import type { Home } from "../../infra/home.js";
import { type Lock, tryLock } from "../../infra/lock.js";
import { waitFor } from "../../infra/wait.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { startWriter } from "../../ledger/writer/service.js";
import { Store } from "../../ledger/writer/store.js";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import type { StartService } from "./plan.js";

export const start: StartService = async ({ home, plan, halt }) => {
  const lock = await lockForWriting(home);
  const keyring = loadKeyring(home);
  const connection = await brokerAt(plan.natsUrl, keyring.brokerPassword)("core");
  const stop = await Store.open(home, keyring)
    .then((store) => startWriter(connection, store, keyring, halt))
    .catch((error: unknown) => Promise.reject(asReadOnly(error)));
  return async () => {
    await stop();
    await connection.flush();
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
