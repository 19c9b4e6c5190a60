// The ports that a sandbox's loopback has, all of which lead to the proxy.
import type { Server } from "node:net";
import { repeat } from "../../../../infra/wait.js";
import type { SandboxProxy } from "./proxy.js";
import type { Destination } from "./request.js";
import { takenPorts } from "./taken-ports.js";

type Listen = (at: Destination) => Promise<Server | undefined>;

const followMillis = 2000;
const keyOf = ({ host, port }: Destination): string => `${host}:${port}`;

export class Ports {
  readonly #listen: Listen;
  readonly #proxy: SandboxProxy;
  readonly #services: readonly Destination[];
  readonly #mirrored = new Map<string, Server | undefined>();
  #own: Server | undefined;
  #stopFollowing = async (): Promise<void> => {};

  /** `services` are the ledger's ports that the run uses. */
  constructor(listen: Listen, proxy: SandboxProxy, services: readonly Destination[]) {
    this.#listen = listen;
    this.#proxy = proxy;
    this.#services = services;
  }

  /** Resolves with the proxy's own port. `taken` are the ports that this machine's loopback has now. */
  async open(taken: readonly Destination[]): Promise<number> {
    await this.#mirror(taken);
    this.#own = await this.#listen({ host: "127.0.0.1", port: 0 });
    const address = this.#own
      ?.on("connection", (client) => this.#proxy.accept(client))
      .on("error", () => {})
      .address();
    if (!address || typeof address === "string") throw new Error("the proxy's port could not be opened");
    const timer = setTimeout(() => {
      this.#stopFollowing = repeat(
        followMillis,
        async () => this.#mirror(await takenPorts()),
        () => {},
      );
    }, followMillis);
    this.#stopFollowing = async () => clearTimeout(timer);
    return address.port;
  }

  async close(): Promise<void> {
    await this.#stopFollowing();
    for (const server of [this.#own, ...this.#mirrored.values()]) server?.close();
  }

  async #mirror(taken: readonly Destination[]): Promise<void> {
    const wanted = new Map([...this.#services, ...taken].map((one) => [keyOf(one), one]));
    for (const [key, server] of this.#mirrored) {
      if (wanted.has(key)) continue;
      server?.close();
      this.#mirrored.delete(key);
    }
    const added = [...wanted].filter(([key]) => !this.#mirrored.has(key));
    await Promise.all(
      added.map(async ([key, destination]) => {
        const server = await this.#listen(destination);
        server?.on("connection", (client) => this.#proxy.accept(client, destination)).on("error", () => {});
        this.#mirrored.set(key, server);
      }),
    );
  }
}
