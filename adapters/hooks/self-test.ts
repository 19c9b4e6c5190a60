import { spawnSync } from "node:child_process";
import type { Home } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { waitFor } from "../../infra/wait.js";
import { selfTestEvent } from "../../ingest/edge/hooks/hook-run.js";
import { LedgerError } from "../../proto/errors.js";
import { newId } from "../../proto/ids.js";

/** Runs an installed command as its client would, and waits for the ledger to hear from it. Nothing is logged. */
export async function selfTest(home: Home, command: string): Promise<void> {
  const nonce = newId("test");
  const input = JSON.stringify({ hook_event_name: selfTestEvent, nonce });
  const { status } = spawnSync("/bin/sh", ["-c", command], { input, timeout: 30_000 });
  const arrived = async (): Promise<boolean> =>
    (await askSocket<{ arrived: boolean }>(home.ingestSocket, `/hooks/self-tests/${nonce}`).catch(() => undefined))
      ?.arrived ?? false;
  if (status === 0 && (await waitFor(arrived, 15_000, 50))) return;
  throw new LedgerError(
    "self_test_failed",
    'the hook is installed, but its handler did not reach the ledger. Run "ledger down" and "ledger up", then install again.',
  );
}
