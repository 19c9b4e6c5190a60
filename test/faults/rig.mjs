import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Load } from "./load.mjs";
import { Node } from "./node.mjs";
import { until } from "./processes.mjs";
import { Relay } from "./relay.mjs";
import { createServers } from "./servers.mjs";

/** What faults are done to: one home with its own broker, or a leader and a standby on three NATS servers. */
export class Rig {
  /** The leader comes first. */
  nodes = [];
  servers = [];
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
    if (!this.standby) return;
    await this.leader.run("cluster", "add-node", "--name", "second", "--out", this.standby.home.root);
    await this.standby.start();
    await this.rejoin();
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
    await Promise.all([...this.nodes.map((node) => node.dispose()), ...this.servers.map((server) => server.kill())]);
    for (const relay of this.servers.flatMap(({ routes }) => routes)) relay.close();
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
