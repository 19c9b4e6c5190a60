import { fork } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { withoutLogin } from "../../infra/broker/connection.js";
import { endOrphanedBroker } from "../../infra/broker/server.js";
import { loadConfig, type Ports } from "../../infra/config.js";
import { createHome, type Home } from "../../infra/home.js";
import { serveJson } from "../../infra/json-server.js";
import { tryLock } from "../../infra/lock.js";
import { choosePorts, urlOf } from "../../infra/ports.js";
import { askSocket } from "../../infra/socket.js";
import { type Launch, Supervised } from "../../infra/supervised.js";
import { waitFor } from "../../infra/wait.js";
import { refuseCopy } from "../../ledger/cluster/copy.js";
import { firstNode, nodeOf } from "../../ledger/cluster/leadership.js";
import { openEvidence } from "../../ledger/evidence.js";
import { ensureKeyring } from "../../ledger/keys/keyring.js";
import { archiveLog } from "../../ledger/writer/new-log.js";
import { isRetryable, LedgerError } from "../../proto/errors.js";
import { obtainBroker, ownBroker } from "./broker.js";
import { removeDerived } from "./derived.js";
import { asReadOnly, lockForWriting } from "./ledger.js";
import { type Plan, type ServiceName, type Status, serviceNames } from "./plan.js";

export interface UpOptions {
  readonly only: readonly ServiceName[];
  readonly newLog: boolean;
  readonly ports: Partial<Ports>;
}

/** Runs a home's processes until it is told to stop, and restarts any that dies. */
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

  const processes = new Map<string, Supervised>();
  let urls: Status["urls"] = { bridge: null, gateway: null, nats: null };
  let ready = false;
  let rebuilding: Promise<void> | undefined;
  let broker: ReturnType<typeof ownBroker> | undefined;
  const status = (): Status => {
    const all = [
      { name: "up", pid: process.pid },
      ...[...processes.values()].map(({ name, pid = null, problem }) => ({ name, pid, problem })),
    ];
    return { running: true, ready, urls, pids: all.flatMap(({ pid }) => pid ?? []), processes: all };
  };
  const server = await serveJson(home.supervisorSocket, {
    "/status": status,
    "/stop": stop,
    "/reload-broker": () => broker?.reload(),
    "/rebuild": () => {
      if (!ready)
        throw new LedgerError("ledger_unavailable", "the ledger is starting or stopping. Try again in a moment.");
      // Two at once would each start a writer, and only one would be watched or ever stopped.
      rebuilding ??= rebuild().finally(() => {
        rebuilding = undefined;
      });
      return rebuilding;
    },
  });

  async function rebuild(): Promise<void> {
    const readers = [processes.get("ledger"), processes.get("projectors")];
    for (const one of readers) await one?.stop();
    try {
      removeDerived(home);
    } finally {
      for (const one of readers) await one?.start();
    }
  }

  async function startLedger(): Promise<void> {
    await prepare(home, options.newLog, say);
    const external = config.nats.url && withoutLogin(config.nats.url);
    if (!external && nodeOf(home) !== firstNode) {
      throw new LedgerError(
        "config_invalid",
        `this home is the node ${nodeOf(home)} of a cluster. Set nats.url in config.yaml, or LEDGER_NATS_URL.`,
      );
    }
    const program = external ? undefined : await obtainBroker(say);
    const hasIngest = options.only.includes("ingest");
    const listeners = [...(hasIngest ? (["bridge", "gateway"] as const) : []), ...(program ? (["nats"] as const) : [])];
    const ports = await choosePorts(config.host, { ...config.ports, ...options.ports }, listeners);
    const plan = { home: home.root, ports, natsUrl: external || urlOf("nats", config.host, ports.nats) };
    const httpUrl = (port: number): string | null => (hasIngest ? urlOf("http", config.host, port) : null);
    urls = { bridge: httpUrl(ports.bridge), gateway: httpUrl(ports.gateway), nats: plan.natsUrl };

    broker = program ? ownBroker(home, program, { host: config.host, port: ports.nats }) : undefined;
    if (broker) await processes.set("nats", broker.process).get("nats")?.start();
    const services = serviceNames.filter((name) => options.only.includes(name));
    for (const name of services) processes.set(name, new Supervised(name, () => launchService(name, plan)));
    await Promise.all(services.map((name) => processes.get(name)?.start()));
    if (hasIngest && options.only.includes("ledger")) await drainSpool(home, say);
  }

  async function startRelay(): Promise<void> {
    const relay = new Supervised("relay", () =>
      launchService("relay", { home: home.root, ports: config.ports, natsUrl: "" }),
    );
    await processes.set("relay", relay).get("relay")?.start();
    await drainSpool(home, say);
  }

  try {
    await (existsSync(home.link) ? startRelay() : startLedger());
    rmSync(home.stoppedMarker, { force: true });
    ready = true;
    onReady(status());
    await waitFor(() => stopAsked.signal.aborted, Number.POSITIVE_INFINITY, 50);
  } finally {
    ready = false;
    await rebuilding?.catch(() => {});
    for (const name of ["relay", "ingest", "ledger", "projectors", "nats"]) await processes.get(name)?.stop();
    // Closing removes the socket, which must happen while the lock still keeps the next `up` out.
    server.close();
    lock.release();
  }
}

/** Clears what a killed `up` left, and refuses a home that must not be written. */
async function prepare(home: Home, newLog: boolean, say: (message: string) => void): Promise<void> {
  await endOrphanedBroker(home);
  const writerLock = await lockForWriting(home);
  try {
    if (newLog)
      say(
        `Archived the log as ${archiveLog(home, new Date())}. Give that to --home to verify, query or export it. Leases must be issued again.`,
      );
    refuseCopy(home);
    ensureKeyring(home);
    openEvidence(home);
  } catch (error) {
    throw asReadOnly(error);
  } finally {
    writerLock.release();
  }
}

function launchService(name: ServiceName | "relay", plan: Plan): Launch {
  // Tile writes must never leave the journal's fsync waiting for a thread.
  const env = { UV_THREADPOOL_SIZE: "16", ...process.env };
  const child = fork(new URL("process.js", import.meta.url), [name, JSON.stringify(plan)], {
    env,
    cwd: plan.home,
    execArgv: ["--max-semi-space-size=32"],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const ready = new Promise<void>((resolve, reject) => {
    child.once("message", (message: { code?: string; message?: string }) =>
      message.code ? reject(LedgerError.from(message.code, message.message)) : resolve(),
    );
    const fail = (): void =>
      reject(new LedgerError("start_failed", `the ${name} service stopped as it started. Run "ledger doctor".`));
    child.once("close", fail).on("error", fail);
  });
  return { child, ready };
}

async function drainSpool(home: Home, say: (message: string) => void): Promise<void> {
  const drained = (): Promise<unknown> =>
    askSocket(home.ingestSocket, "/drain", {}, 0).catch((error: unknown) =>
      isRetryable(LedgerError.of(error).status) ? undefined : Promise.reject(error),
    );
  if (!(await waitFor(drained, 15_000, 100))) say("The spool has not drained yet. The ledger keeps trying.");
}
