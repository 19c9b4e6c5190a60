// Signals, ports and waits for the processes that the campaign starts.
import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { readIfPresent } from "../../dist/infra/files.js";
import { waitFor } from "../../dist/infra/wait.js";

/** Waits for something that must happen. The limit is generous, because a busy machine is no fault of the ledger's. */
export async function until(what, probe) {
  const answer = await waitFor(probe, 120_000, 40);
  if (answer === undefined) throw new Error(`waited two minutes for ${what}`);
  return answer;
}

export function signal(pid, name) {
  if (pid && !hasEnded(pid)) process.kill(pid, name);
}

export async function kill(...pids) {
  for (const pid of pids) signal(pid, "SIGKILL");
  await ended(...pids);
}

export function ended(...pids) {
  return until("a process to end", () => pids.every((pid) => !pid || hasEnded(pid)));
}

/** The child of a paused parent stays a zombie. */
export function hasEnded(pid) {
  if (process.platform !== "linux") return /^(Z|$)/.test(spawnSync("ps", ["-o", "stat=", "-p", pid]).stdout.toString());
  try {
    return /\) [ZX] |^$/.test(readIfPresent(`/proc/${pid}/stat`)?.toString() ?? "");
  } catch {
    return true;
  }
}

let nextPort = randomInt(10_000, 19_000);

/** A port below those that the system hands out, so that nothing takes it while its server is dead. */
export async function freePort() {
  for (;;) {
    const port = nextPort++;
    const probe = createServer().listen(port, "127.0.0.1");
    if (!(await once(probe, "listening").catch(() => false))) continue;
    await once(probe.close(), "close");
    return port;
  }
}
