import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findBroker } from "../../dist/infra/broker/program.js";
import { freePort, kill, until } from "./processes.mjs";
import { Relay } from "./relay.mjs";

/** One nats-server of a cluster. */
class Server {
  #child;
  /** The relays of the routes to and from it. */
  routes = [];

  constructor(folder, name, port, routePort) {
    Object.assign(this, { name, port, routePort, store: join(folder, name) });
  }

  async start() {
    const log = `${this.store}.log`;
    const starts = () => readFileSync(log, { encoding: "utf8", flag: "a+" }).split("Server is ready").length;
    const before = starts();
    this.#child = spawn(findBroker(process.env), ["--config", `${this.store}.conf`, "--log", log], {
      stdio: "ignore",
      detached: true,
    });
    await until(`${this.name} to start`, () => starts() > before);
  }

  kill() {
    return kill(this.#child?.signalCode ? undefined : this.#child?.pid);
  }
}

/** Configures three servers. With `relayed`, every route passes through a relay. */
export async function createServers(folder, accounts, relayed) {
  writeFileSync(join(folder, "accounts.conf"), accounts);
  const servers = [];
  for (const name of ["n1", "n2", "n3"]) servers.push(new Server(folder, name, await freePort(), await freePort()));
  for (const server of servers) {
    const routes = [];
    for (const other of servers.filter((one) => one !== server)) {
      const relay = relayed && (await Relay.to(other.routePort));
      if (relay) for (const end of [server, other]) end.routes.push(relay);
      routes.push(`"nats://127.0.0.1:${relay ? relay.port : other.routePort}"`);
    }
    // Servers tell each other, and their clients, of addresses that would lead round the relays.
    const deadEnd = relayed && (await Relay.to(undefined));
    if (deadEnd) server.routes.push(deadEnd);
    const hidden = deadEnd ? `no_advertise: true, advertise: "127.0.0.1:${deadEnd.port}"` : "";
    const lines = [
      `server_name: ${server.name}, listen: "127.0.0.1:${server.port}", write_deadline: "1s"`,
      `jetstream { store_dir: ${JSON.stringify(server.store)} }`,
      `cluster { name: evidence, listen: "127.0.0.1:${server.routePort}", routes: [${routes}], ${hidden} }`,
      "include accounts.conf",
    ];
    writeFileSync(`${server.store}.conf`, `${lines.join("\n")}\n`);
  }
  return servers;
}
