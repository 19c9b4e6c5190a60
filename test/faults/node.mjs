import { execFile, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { promisify } from "node:util";
import { locateHome } from "../../dist/infra/home.js";
import { askSocket } from "../../dist/infra/socket.js";
import { DurableState } from "./disk/durable.mjs";
import { Trap } from "./disk/trap.mjs";
import { freePort, kill, signal, until } from "./processes.mjs";
import { Relay } from "./relay.mjs";

/** One home, with its `ledger up`. */
export class Node {
  #cli;
  #up;
  #pids = [];
  /** Between this node's services and the cluster's servers. */
  links = [];

  /** `watched: false` leaves out the preload, for a benchmark. */
  static async create(cli, root, { watched = true } = {}) {
    const node = new Node();
    node.#cli = cli;
    node.home = locateHome(root);
    node.trap = new Trap(root);
    node.durable = new DurableState(root);
    node.env = { PATH: process.env.PATH, LEDGER_NATS_SERVER: process.env.LEDGER_NATS_SERVER, LEDGER_HOME: root };
    if (watched) node.env.NODE_OPTIONS = `--import ${new URL("disk/preload.mjs", import.meta.url)}`;
    for (const name of ["BRIDGE", "GATEWAY", "NATS"]) node.env[`LEDGER_${name}_PORT`] = String(await freePort());
    /** Between the producers and this node's bridge. */
    node.door = await Relay.to(Number(node.env.LEDGER_BRIDGE_PORT));
    return node;
  }

  async run(...args) {
    const options = { env: this.env, timeout: 120_000 };
    return (await promisify(execFile)(process.execPath, [this.#cli, ...args], options)).stdout.trim();
  }

  /** Runs a command again until it succeeds, as an operator would while a cluster recovers. */
  insist(...args) {
    return until(`"ledger ${args.join(" ")}"`, () => this.run(...args).catch(() => undefined));
  }

  /** Starts `up`, and again if it exits, as a service manager would. */
  async start() {
    this.#up = undefined;
    await until("ledger up", async () => {
      if (this.#up?.exitCode !== null) {
        const log = openSync(`${this.home.root}.log`, "a");
        this.#up = spawn(process.execPath, [this.#cli, "up"], {
          env: this.env,
          stdio: ["ignore", log, log],
          detached: true,
        });
        closeSync(log);
      }
      return (await this.#status())?.ready;
    });
  }

  /** The process ids by name, once every process is running. */
  pids() {
    return until("every process to run", async () => {
      const { processes } = (await this.#status()) ?? {};
      return processes?.every(({ pid }) => pid) && Object.fromEntries(processes.map(({ name, pid }) => [name, pid]));
    });
  }

  /** The ledger service's role, if it answers. */
  state() {
    return askSocket(this.home.ledgerSocket, "/state", undefined, 2000).catch(() => undefined);
  }

  /** Pauses `up` during `work`, so that what dies stays dead. */
  async unsupervised(work) {
    const pids = await this.pids();
    signal(pids.up, "SIGSTOP");
    try {
      await work(pids);
    } finally {
      signal(pids.up, "SIGCONT");
    }
  }

  /** Sets a trap in the ledger service, and waits until it has sprung. */
  async spring(plan) {
    this.trap.set(plan);
    await this.sprung();
  }

  sprung() {
    return until("the writer to reach the trap", () => this.trap.sprung);
  }

  async dispose() {
    const up = this.#up?.pid;
    signal(up, "SIGCONT");
    await this.#status();
    await kill(up, ...this.#pids);
    for (const relay of [this.door, ...this.links]) relay.close();
  }

  async #status() {
    const status = await askSocket(this.home.supervisorSocket, "/status", undefined, 5000).catch(() => undefined);
    this.#pids = status?.pids ?? [];
    return status;
  }
}
