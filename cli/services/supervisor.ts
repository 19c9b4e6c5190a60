import { once } from "node:events";
import { existsSync, rmSync, statSync } from "node:fs";
import { refreshStarts } from "../../adapters/hooks/start-ledger.js";
import { loadConfig } from "../../infra/config.js";
import { createHome, type Home } from "../../infra/home.js";
import { serveJson } from "../../infra/json-server.js";
import { tryLock } from "../../infra/lock.js";
import { report } from "../../infra/report.js";
import { askSocket } from "../../infra/socket.js";
import { waitFor } from "../../infra/wait.js";
import { watchFolder } from "../../infra/watch-folder.js";
import { isRetryable, LedgerError } from "../../proto/errors.js";
import { ledgerProgram } from "../program.js";
import type { Services, Status, UpOptions } from "./plan.js";

/** Runs a home's services until it is told to stop, or the home is deleted. */
export async function supervise(
  home: Home,
  options: UpOptions,
  say: (message: string) => void,
  onReady: (status: Status) => void,
): Promise<void> {
  const config = loadConfig(home);
  createHome(home);
  const lock = await tryLock(home.run, "up");
  if (!lock)
    throw new LedgerError(
      "already_running",
      `the ledger in ${home.root} is already up. See "ledger status", or stop it with "ledger down".`,
    );
  const stopAsked = new AbortController();
  const stop = (): void => stopAsked.abort();
  process.on("SIGTERM", stop).on("SIGINT", stop).on("SIGHUP", stop);

  const services: Services = existsSync(home.link)
    ? new (await import("./remote-edge.js")).RemoteEdge(home)
    : new (await import("./processes.js")).LedgerProcesses(home);
  let ready = false;
  const status = (): Status => {
    const { processes, ...rest } = services.status();
    const all = [{ name: "up", pid: process.pid }, ...processes];
    return {
      running: true,
      ready,
      urls: services.urls,
      pids: all.flatMap(({ pid }) => pid ?? []),
      processes: all,
      ...rest,
    };
  };
  const server = await serveJson(home.supervisorSocket, {
    "/status": status,
    "/stop": stop,
    "/reload-broker": () => services.reloadBroker?.(),
    "/rebuild": () => {
      if (ready) return services.rebuild?.();
      throw new LedgerError("ledger_unavailable", "the ledger is starting or stopping. Try again in a moment.");
    },
  });
  // Without its socket no command can find or stop these services, and another `up` could start beside them.
  const inodeOfSocket = (): number | undefined => statSync(home.supervisorSocket, { throwIfNoEntry: false })?.ino;
  const inode = inodeOfSocket();
  const isLost = (): boolean => inodeOfSocket() !== inode;
  const watches = [home.root, home.run].map((folder) => watchFolder(folder, () => isLost() && stop()));

  try {
    await services.start(config, options, say);
    if (existsSync(home.link) || (options.only.includes("ingest") && options.only.includes("ledger")))
      await drainSpool(home, say);
    refreshStarts(home, ledgerProgram);
    rmSync(home.stoppedMarker, { force: true });
    ready = true;
    onReady(status());
    if (!stopAsked.signal.aborted) await once(stopAsked.signal, "abort");
  } finally {
    ready = false;
    for (const stopWatching of watches) stopWatching();
    if (isLost()) {
      report("error", "stopping", { cause: `${home.run} was deleted or moved` });
      // An orderly stop would write into whatever is there now.
      await services.kill?.();
      process.exit(1);
    }
    await services.stop();
    // Closing removes the socket, which must happen while the lock still keeps the next `up` out.
    server.close();
    lock.release();
  }
}

async function drainSpool(home: Home, say: (message: string) => void): Promise<void> {
  const drained = (): Promise<unknown> =>
    askSocket(home.ingestSocket, "/drain", {}, 0).catch((error: unknown) =>
      isRetryable(LedgerError.of(error).status) ? undefined : Promise.reject(error),
    );
  if (!(await waitFor(drained, 15_000, 100))) say("The spool has not drained yet. The ledger keeps trying.");
}
