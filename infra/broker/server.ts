import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { LedgerError } from "../../proto/errors.js";
import { readIfPresent, replaceFileSync } from "../files.js";
import type { Home } from "../home.js";
import { report } from "../report.js";
import type { Launch } from "../supervised.js";
import { waitFor } from "../wait.js";

const configOf = (home: Home): string => join(home.run, "nats.conf");
const pidFileOf = (home: Home): string => join(home.run, "nats.pid");

/** Writes the home's nats-server configuration. A running server takes it up on SIGHUP. */
export function configureBroker(home: Home, listen: { host: string; port: number }, accounts: object): void {
  // The store's path is relative, so the file holds no text of the user's. Without the write deadline,
  // one stalled subscriber blocks the fan-out for seconds.
  const config = { ...listen, write_deadline: "1s", jetstream: { store_dir: "." }, accounts };
  replaceFileSync(configOf(home), `${JSON.stringify(config, null, 1)}\n`);
}

export function launchBroker(home: Home, program: string): Launch {
  mkdirSync(home.nats, { recursive: true, mode: 0o700 });
  // In a group of its own, it outlives a Ctrl-C until the services have finished with it.
  const child = spawn(program, ["--config", configOf(home)], {
    cwd: home.nats,
    stdio: ["ignore", "ignore", "pipe"],
    detached: true,
  });
  if (child.pid !== undefined) writeFileSync(pidFileOf(home), `${child.pid}\n`);
  const ready = new Promise<void>((resolve, reject) => {
    let lastLine = "no output";
    createInterface({ input: child.stderr }).on("line", (line) => {
      lastLine = line;
      if (line.includes("Server is ready")) resolve();
      if (/\[(WRN|ERR|FTL)\]/.test(line) && !line.includes("Plaintext passwords"))
        report("warn", "nats-server", { line });
    });
    const fail = (): void =>
      reject(new LedgerError("start_failed", `nats-server stopped (${lastLine}). Run "ledger doctor".`));
    child.on("close", fail).on("error", fail);
  });
  return { child, ready };
}

/** Ends the nats-server that a killed `up` left behind, if that process id is still this home's server. */
export async function endOrphanedBroker(home: Home): Promise<void> {
  const pid = Number(readIfPresent(pidFileOf(home))?.toString());
  const isOurs = (): boolean => commandLineOf(pid).includes(configOf(home));
  if (!(pid > 0) || !isOurs()) return;
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just ended.
  }
  rmSync(pidFileOf(home), { force: true });
  await waitFor(() => !isOurs(), 5000);
}

function commandLineOf(pid: number): string {
  try {
    if (process.platform === "linux") return readIfPresent(`/proc/${pid}/cmdline`)?.toString() ?? "";
    return execFileSync("ps", ["-ww", "-o", "command=", "-p", String(pid)], { encoding: "utf8" });
  } catch {
    return "";
  }
}
