import { spawn } from "node:child_process";
import { existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../../infra/broker/program.js";
import { createOnce, listIfPresent, readIfPresent, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { askSocket, callSocket, isDown } from "../../infra/socket.js";
import { waitFor } from "../../infra/wait.js";
import { hookFiles, hooksFolder } from "../../ingest/edge/hooks/files.js";
import { type Metadata, metadataText, readMetadata } from "./metadata.js";

const retryMillis = 15_000;

/**
 * The environment variables to start the services with. Others are dropped, because a hook inherits the model's API
 * key.
 */
export function ledgerVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const wanted =
    /^(PATH|HOME|LANG|TMPDIR|LEDGER_(\w+_PORT|NATS_\w+)|NODE_EXTRA_CA_CERTS|(HTTPS|NO)_PROXY|(https|no)_proxy)$/;
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && wanted.test(name) ? [[name, value]] : [])),
  );
}

/** Starts the services in the background, unless they run, `ledger down` stopped them, or another handler just tried. */
export async function startLedger(home: Home, start: Metadata["start"]): Promise<void> {
  if (existsSync(home.stoppedMarker)) return;
  const down = await callSocket(home.supervisorSocket, "/status", { timeoutMillis: 500 }).then(() => false, isDown);
  if (!down) return;
  mkdirSync(home.run, { recursive: true, mode: 0o700 });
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

/** Starts the services if need be, and says whether they became ready in time. After `ledger down` it does neither. */
export async function awaitLedger(home: Home, start: Metadata["start"], millis: number): Promise<boolean> {
  if (existsSync(home.stoppedMarker) || !canStart(start)) return false;
  await startLedger(home, start);
  const isReady = (): Promise<boolean> =>
    askSocket<{ ready: boolean }>(home.supervisorSocket, "/status", undefined, 1000).then(
      ({ ready }) => ready,
      () => false,
    );
  return (await waitFor(isReady, millis, 100)) ?? false;
}

/** Whether a hook would find the command that starts the services. */
export function canStart({ program, env }: Metadata["start"]): boolean {
  return existsSync(program) || findProgram("ledger", env) !== undefined;
}

/** After the package has moved, tells each hook where the command is now. Their next start may be after a reboot. */
export function refreshStarts(home: Home, program: string): void {
  rmSync(join(home.run, "started-by-hook"), { force: true });
  for (const id of listIfPresent(hooksFolder(home))) {
    const path = hookFiles(home, id).metadata;
    const metadata = readMetadata(path);
    if (metadata && !existsSync(metadata.start.program))
      replaceFileSync(path, metadataText({ ...metadata, start: { ...metadata.start, program } }));
  }
}

/** Why an installed hook could not start the services after a reboot, if it could not. */
export function startProblem(home: Home, id: string): string | undefined {
  const files = hookFiles(home, id);
  const start = readMetadata(files.metadata)?.start;
  const node = /^node='(.*)'$/m.exec(readIfPresent(files.script)?.toString() ?? "")?.[1]?.replaceAll("'\\''", "'");
  if (node !== undefined && !existsSync(node))
    return `Node is no longer at ${node}, so the hook may be unable to spool events or start the ledger`;
  return start && !canStart(start)
    ? `the ledger command is no longer at ${start.program}, so the hook cannot start the ledger`
    : undefined;
}
