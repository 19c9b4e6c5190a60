import { spawn } from "node:child_process";
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { createOnce } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { callSocket, isDown } from "../../infra/socket.js";
import type { Metadata } from "./metadata.js";

const retryMillis = 15_000;

/** The variables that say how a ledger runs. A hook also inherits the model's key, which the services must not. */
export function ledgerVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const wanted = /^(PATH|HOME|LANG|TMPDIR|LEDGER_(\w+_PORT|NATS_\w+))$/;
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && wanted.test(name) ? [[name, value]] : [])),
  );
}

/** Starts the services in the background, unless they run, `ledger down` stopped them, or another handler just tried. */
export async function startLedger(home: Home, start: Metadata["start"]): Promise<void> {
  if (existsSync(home.stoppedMarker)) return;
  const down = await callSocket(home.supervisorSocket, "/status", { timeoutMillis: 500 }).then(() => false, isDown);
  if (!down) return;
  const attempt = join(home.run, "started-by-hook");
  if (Date.now() - (statSync(attempt, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) > retryMillis)
    rmSync(attempt, { force: true });
  if (!createOnce(attempt, "")) return;

  // An upgrade, or a cleared npx cache, can take the installed command away.
  const [program, ...args] = existsSync(start.program) ? [process.execPath, start.program] : ["ledger"];
  const env = {
    ...ledgerVariables(process.env),
    ...start.env,
    PATH: [start.env.PATH, process.env.PATH].filter(Boolean).join(":"),
  };
  spawn(program ?? "", [...args, "up", "--detach", "--home", home.root], {
    detached: true,
    stdio: "ignore",
    cwd: home.root,
    env,
  })
    .on("error", () => {})
    .unref();
}
