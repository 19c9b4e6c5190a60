import { execFileSync } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { LedgerError } from "../../proto/errors.js";

const oldestBroker = "2.9.10";

/** Where a fetched nats-server is kept, for every home of this user. */
export function cachedBroker(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "evidence-ledger", "nats-server");
}

/** Finds nats-server in `LEDGER_NATS_SERVER`, PATH, /usr/sbin and the cache, in that order. */
export function findBroker(env: NodeJS.ProcessEnv): string | undefined {
  const named = env.LEDGER_NATS_SERVER;
  if (!named) return findProgram("nats-server", env) ?? ["/usr/sbin/nats-server", cachedBroker(env)].find(isProgram);
  const found = findProgram(named, env);
  if (found) return found;
  throw new LedgerError(
    "broker_missing",
    `LEDGER_NATS_SERVER names ${named}, which is not a program. Correct it or unset it.`,
  );
}

/** Finds a program as a shell would. */
export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = name.includes("/") ? ["."] : (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}

/** The program's version. Throws unless it is a nats-server that is new enough. */
export function brokerVersion(program: string): string {
  let output = "";
  try {
    output = execFileSync(program, ["--version"], { encoding: "utf8", timeout: 10_000, stdio: "pipe" });
  } catch {
    // Reported below, like any other program that gives no version.
  }
  const version = /nats-server:? v?(\d+\.\d+\.\d+)/.exec(output)?.[1];
  if (version && version.localeCompare(oldestBroker, "en", { numeric: true }) >= 0) return version;
  const found = version ? `is version ${version}` : "does not answer as nats-server";
  throw new LedgerError(
    "broker_missing",
    `${program} ${found}. Point LEDGER_NATS_SERVER at nats-server ${oldestBroker} or later.`,
  );
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
