import { spawnSync } from "node:child_process";
import type { Home } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { waitFor } from "../../infra/wait.js";
import { selfTestEvent } from "../../ingest/edge/hooks/hook-run.js";
import type { HookMode } from "../../ledger/state/installs.js";
import { LedgerError } from "../../proto/errors.js";
import { newId } from "../../proto/ids.js";
import type { HookProvider } from "./provider.js";

/**
 * Runs the command installed for a client's gate event, as the client would. It checks what the command prints, and
 * that the payload reaches the ledger. Nothing is logged.
 */
export async function selfTest(home: Home, provider: HookProvider, mode: HookMode, command: string): Promise<void> {
  const nonce = newId("test");
  const input = JSON.stringify({ hook_event_name: selfTestEvent, nonce });
  const { status, stdout } = spawnSync("/bin/sh", ["-c", command], { input, encoding: "utf8", timeout: 30_000 });
  const expected = expectedOutput(provider, mode);
  if (status === 0 && stdout !== expected)
    throw new LedgerError(
      "self_test_failed",
      `the hook is installed, but it printed ${described(stdout)} where ${provider.title} must get ${described(expected)}. Check that /bin/sh prints nothing of its own, then install again.`,
    );
  const arrived = async (): Promise<boolean> =>
    (await askSocket<{ arrived: boolean }>(home.ingestSocket, `/hooks/self-tests/${nonce}`).catch(() => undefined))
      ?.arrived ?? false;
  if (status === 0 && (await waitFor(arrived, 15_000, 50))) return;
  throw new LedgerError(
    "self_test_failed",
    'the hook is installed, but its handler did not reach the ledger. Run "ledger down" and "ledger up", then install again.',
  );
}

/** A self-test is not a call, so a gated command prints no ruling. Any other prints the client's assent, if it needs one. */
function expectedOutput(provider: HookProvider, mode: HookMode): string {
  const assent = mode === "control" ? undefined : provider.assent?.(provider.gateEvent);
  return assent && (assent.onlyIfSet === undefined || process.env[assent.onlyIfSet]) ? `${assent.text}\n` : "";
}

function described(output: string): string {
  return output === "" ? "nothing" : JSON.stringify(output.slice(0, 200));
}
