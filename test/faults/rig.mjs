import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Edge } from "./edge.mjs";
import { Load } from "./load.mjs";
import { Node } from "./node.mjs";
import { freePort, until } from "./processes.mjs";
import { Relay } from "./relay.mjs";
import { createServers } from "./servers.mjs";

/**
 * What faults are done to: one home with its own broker, that and two joined machines, or a leader and a standby on
 * three NATS servers.
 */
export class Rig {
  /** The leader comes first. */
  nodes = [];
  servers = [];
  edges = [];
  /** Between the edges and the server. */
  teamDoor;
  load;

  constructor(cli, folder) {
    this.cli = cli;
    this.folder = folder;
  }

  get leader() {
    return this.nodes[0];
  }

  get standby() {
    return this.nodes[1];
  }

  /** `watched: false` leaves out the preload and the relays between servers, for a benchmark. */
  async start(place, { watched = true } = {}) {
    mkdirSync(this.folder, { recursive: true });
    for (const name of place === "cluster" ? ["first", "second"] : ["home"])
      this.nodes.push(await Node.create(this.cli, join(this.folder, name), { watched }));
    if (this.standby) await this.#startServers(watched);
    await this.leader.start();
    const lease = ["--agent", "load", "--scopes", "events:write"];
    this.load = new Load([...this.nodes], await this.leader.insist("lease", "issue", ...lease));
    if (place === "team") await this.#startTeam();
    if (!this.standby) return;
    await this.leader.run("cluster", "add-node", "--name", "second", "--out", this.standby.home.root);
    await this.standby.start();
    await this.rejoin();
  }

  /** Runs until every producer has new receipts, and every edge has made new decisions. */
  progress() {
    return Promise.all([this.load, ...this.edges].map((one) => one.progress()));
  }

  async promote() {
    await this.standby.insist("promote");
    this.nodes.reverse();
  }

  /** Makes the node that does not lead the standby. */
  async rejoin() {
    await until("the other node to follow", async () => (await this.standby.state())?.role === "replica");
    await this.standby.insist("cluster", "standby");
    await until("the other node to be the standby", async () => (await this.standby.state())?.role === "standby");
  }

  async dispose() {
    this.load?.stop();
    await Promise.all(this.edges.map((edge) => edge.dispose()));
    this.teamDoor?.close();
    await Promise.all([...this.nodes.map((node) => node.dispose()), ...this.servers.map((server) => server.kill())]);
    for (const relay of this.servers.flatMap(({ routes }) => routes)) relay.close();
  }

  async #startTeam() {
    const { leader } = this;
    const port = await freePort();
    this.teamDoor = await Relay.to(port);
    await leader.run("team", "init", "--url", `https://127.0.0.1:${this.teamDoor.port}`, "--port", String(port));
    for (const step of ["init", "seal"]) await leader.run("policy", step);
    for (const name of ["first", "second"]) {
      this.edges.push(new Edge(this.cli, join(this.folder, name)));
      await this.edges.at(-1).start(await leader.run("invite", "--person", `${name}@example.com`));
    }
  }

  async #startServers(relayed) {
    this.servers = await createServers(this.folder, await this.leader.run("nats", "accounts"), relayed);
    await Promise.all(this.servers.map((server) => server.start()));
    for (const node of this.nodes) {
      if (relayed) node.links = await Promise.all(this.servers.map(({ port }) => Relay.to(port)));
      const ways = relayed ? node.links : this.servers;
      node.env.LEDGER_NATS_URL = ways.map(({ port }) => `nats://127.0.0.1:${port}`).join(",");
    }
  }
}
