// The processes of a home that has a log: nats-server, the ledger, ingest and the projectors.
import { fork } from "node:child_process";
import { withoutLogin } from "../../infra/broker/connection.js";
import { endOrphanedBroker } from "../../infra/broker/server.js";
import type { Config } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { choosePorts, urlOf } from "../../infra/ports.js";
import { type Launch, Supervised } from "../../infra/supervised.js";
import { refuseCopy } from "../../ledger/cluster/copy.js";
import { firstNode, nodeOf } from "../../ledger/cluster/leadership.js";
import { openEvidence } from "../../ledger/evidence.js";
import { ensureKeyring } from "../../ledger/keys/keyring.js";
import { archiveLog } from "../../ledger/writer/new-log.js";
import { LedgerError } from "../../proto/errors.js";
import { obtainBroker, ownBroker } from "./broker.js";
import { removeDerived } from "./derived.js";
import { asReadOnly, lockForWriting } from "./ledger.js";
import { type Plan, type ServiceName, type Services, type Status, serviceNames, type UpOptions } from "./plan.js";

/** Starts them, and restarts any that dies. */
export class LedgerProcesses implements Services {
  urls: Status["urls"] = { bridge: null, gateway: null, nats: null };
  readonly #home: Home;
  readonly #processes = new Map<string, Supervised>();
  #broker: ReturnType<typeof ownBroker> | undefined;
  #rebuilding: Promise<void> | undefined;

  constructor(home: Home) {
    this.#home = home;
  }

  async start(config: Config, options: UpOptions, say: (message: string) => void): Promise<void> {
    const [home, processes] = [this.#home, this.#processes];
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
    this.urls = { bridge: httpUrl(ports.bridge), gateway: httpUrl(ports.gateway), nats: plan.natsUrl };

    this.#broker = program ? ownBroker(home, program, { host: config.host, port: ports.nats }) : undefined;
    if (this.#broker) await processes.set("nats", this.#broker.process).get("nats")?.start();
    const services = serviceNames.filter((name) => options.only.includes(name));
    for (const name of services) processes.set(name, new Supervised(name, () => launchService(name, plan)));
    await Promise.all(services.map((name) => processes.get(name)?.start()));
  }

  status(): Pick<Status, "processes"> {
    return {
      processes: [...this.#processes.values()].map(({ name, pid = null, problem }) => ({ name, pid, problem })),
    };
  }

  reloadBroker(): void {
    this.#broker?.reload();
  }

  /** Two at once would each start a writer, and only one would be watched or ever stopped. */
  rebuild(): Promise<void> {
    this.#rebuilding ??= this.#rebuild().finally(() => {
      this.#rebuilding = undefined;
    });
    return this.#rebuilding;
  }

  async stop(): Promise<void> {
    await this.#rebuilding?.catch(() => {});
    for (const name of ["ingest", "ledger", "projectors", "nats"]) await this.#processes.get(name)?.stop();
  }

  async kill(): Promise<void> {
    await Promise.all([...this.#processes.values()].map((one) => one.stop("SIGKILL")));
  }

  async #rebuild(): Promise<void> {
    const readers = [this.#processes.get("ledger"), this.#processes.get("projectors")];
    for (const one of readers) await one?.stop();
    try {
      removeDerived(this.#home);
    } finally {
      for (const one of readers) await one?.start();
    }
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

function launchService(name: ServiceName, plan: Plan): Launch {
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
