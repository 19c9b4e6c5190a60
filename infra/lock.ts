// A lock that the kernel frees when its holder dies: a listening socket. Node has no flock.
// Each holder links its socket to the next number, so taking over from a dead holder never
// removes a file that a live one might have just made.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { linkSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { hasCode } from "../proto/errors.js";
import { listIfPresent, readIfPresent } from "./files.js";
import { shortSocketPath } from "./socket.js";

export interface Lock {
  release(): void;
}

/** Takes the named lock in `folder`, or returns nothing if a live process holds it. */
export async function tryLock(folder: string, name: string): Promise<Lock | undefined> {
  const pathOf = (turn: number): string => join(folder, `${name}.lock.${turn}`);
  const turns = (): number[] =>
    listIfPresent(folder).flatMap((file) => (file.startsWith(`${name}.lock.`) ? [Number(file.split(".").at(-1))] : []));
  const holderFile = join(folder, `${name}.holder`);
  const draft = join(folder, `${name}.${process.pid}.tmp`);
  rmSync(draft, { force: true });
  const server = createServer((connection) => connection.destroy()).unref();
  await once(server.listen(shortSocketPath(draft)), "listening");

  for (;;) {
    const last = Math.max(0, ...turns());
    if ((await isListening(pathOf(last))) || (refusesWhenFull() && holderLives(holderFile))) {
      server.close();
      return undefined;
    }
    const mine = last + 1;
    if (!linked(draft, pathOf(mine)) || Math.max(...turns()) !== mine) continue;
    rmSync(draft);
    if (refusesWhenFull()) writeFileSync(holderFile, `${process.pid}\n${startOf(process.pid)}`);
    for (const turn of turns()) if (turn < mine) rmSync(pathOf(turn), { force: true });
    return {
      release() {
        rmSync(holderFile, { force: true });
        // The number must stay taken, but as a plain file, which any tool can copy.
        writeFileSync(draft, "");
        renameSync(draft, pathOf(mine));
        server.close();
      },
    };
  }
}

/**
 * Only Linux tells a full backlog from a dead listener. Elsewhere a paused holder looks dead, so it also writes its pid
 * to a file.
 */
function refusesWhenFull(): boolean {
  return process.platform !== "linux";
}

function holderLives(holderFile: string): boolean {
  const [pid, start] = readIfPresent(holderFile)?.toString().split("\n") ?? [];
  return Boolean(start) && startOf(Number(pid)) === start;
}

/** When a live process began, which tells it from a later one with the same id. Empty if it has ended. */
function startOf(pid: number): string {
  const env = { LC_ALL: "C", TZ: "UTC" };
  const { stdout } = spawnSync("/bin/ps", ["-o", "stat=,lstart=", "-p", String(pid)], { env, encoding: "utf8" });
  return /^[^Z]\S* +(.+)/.exec(stdout?.trim() ?? "")?.[1] ?? "";
}

function linked(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) return false;
    throw error;
  }
}

async function isListening(path: string): Promise<boolean> {
  const connection = connect(shortSocketPath(path));
  try {
    await once(connection, "connect");
    return true;
  } catch (error) {
    // A full backlog means a holder that is alive, though busy or paused.
    return hasCode(error, "EAGAIN");
  } finally {
    connection.destroy();
  }
}
