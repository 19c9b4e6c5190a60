// Keeps `ledger up` running for a user, with systemd on Linux and launchd on macOS.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import { ledgerVariables } from "../../adapters/hooks/start-ledger.js";
import { replaceFileSync } from "../../infra/files.js";
import { createHome, type Home } from "../../infra/home.js";
import { type ServiceUnit, serviceUnit } from "../../infra/service-units.js";
import { handler, type Invocation } from "../invocation.js";
import { plain } from "../output/terminal.js";
import { ledgerProgram } from "../program.js";
import { ensureUp, statusOf, stopServices } from "../services/control.js";

export function register(program: Command): void {
  const service = program.command("service").description("start the ledger at each login, and again if it fails");
  service
    .command("install")
    .description("install and start a systemd user unit, or a launchd agent")
    .action(handler(install));
  service
    .command("remove")
    .description("stop the ledger's systemd unit or launchd agent, and remove it")
    .action(handler(remove));
}

function unitOf(home: Home): ServiceUnit {
  const command = [process.execPath, ledgerProgram, "up", "--home", home.root];
  return serviceUnit(
    process.platform,
    { home: home.root, command, env: ledgerVariables(process.env), log: home.servicesLog },
    process.env,
  );
}

async function install({ home, print }: Invocation<unknown>): Promise<void> {
  const { path, text, probe, start, stop } = unitOf(home);
  createHome(home);
  mkdirSync(dirname(path), { recursive: true });
  // The file is private, since a proxy's address may hold a password.
  replaceFileSync(path, text);
  let problem = failureOf([probe]);
  if (!problem) {
    const { running } = await statusOf(home);
    // The manager must own the process, or it could not start it again.
    failureOf(stop);
    await stopServices(home);
    problem = failureOf(start);
    if (problem && running) await ensureUp(home);
  }
  print({ path, started: !problem, problem: problem ?? null }, () =>
    [
      `Wrote ${path}.`,
      problem
        ? `It was not started (${problem}). In a login session, run: ${start.map((words) => words.join(" ")).join(" && ")}`
        : "The ledger now starts at each login. After you move Node or this package, run this again.",
    ].map(plain),
  );
}

function remove({ home, print }: Invocation<unknown>): void {
  const path = removeService(home);
  print({ removed: path !== undefined, path: path ?? null }, () => [
    plain(path ? `Removed ${path}. Hooks still start the ledger when they need it.` : "This home has no service."),
  ]);
}

/** Stops the home's service and removes its file. Gives that file's path, if there was one. */
export function removeService(home: Home): string | undefined {
  const { path, stop } = unitOf(home);
  if (!existsSync(path)) return undefined;
  failureOf(stop);
  rmSync(path);
  return path;
}

/** Runs commands until one fails, and says how it did. */
function failureOf(commands: readonly (readonly string[])[]): string | undefined {
  for (const [program = "", ...args] of commands) {
    const { status, error, stderr } = spawnSync(program, args, { encoding: "utf8", timeout: 60_000 });
    if (status !== 0) return `${program}: ${error?.message ?? stderr.trim()}`;
  }
  return undefined;
}
