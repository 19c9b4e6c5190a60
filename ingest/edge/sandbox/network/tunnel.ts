// Carries one connection's bytes between the sandbox and a server, and counts them.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { unescape as decodePercents } from "node:querystring";
import { addressOfHost } from "./addresses.js";
import type { Destination } from "./request.js";

export interface Route extends Destination {
  /**
   * The addresses that were checked. The name is never looked up again, because it could then resolve to something
   * else.
   */
  readonly addresses: readonly string[];
  /** The proxy through which this machine itself reaches the host. */
  readonly through?: string | undefined;
}

const connectMillis = 30_000;
const bufferBytes = 512 * 1024;

export class Tunnel {
  sent = 0;
  received = 0;
  readonly #client: Socket;
  readonly #abort = new AbortController();
  #server: Socket | undefined;

  constructor(client: Socket) {
    this.#client = client;
  }

  /** Rejects if the server cannot be reached. Nothing flows until `carry`. */
  async dial(route: Route): Promise<void> {
    const timer = setTimeout(() => this.#abort.abort(), connectMillis);
    try {
      this.#server = await (route.through ? this.#dialThrough(route, new URL(route.through)) : this.#dialDirect(route));
    } finally {
      clearTimeout(timer);
    }
  }

  /** Sends `head` ahead of the client's bytes, and resolves once the connection is over. */
  async carry(head?: Buffer): Promise<void> {
    const [client, server] = [this.#client, this.#server];
    if (!server || server.destroyed || client.destroyed) return this.cut();
    const closed = [client, server].map((socket) => new Promise((resolve) => socket.once("close", resolve)));
    if (head) server.write(head);
    this.sent += head?.length ?? 0;
    server.on("end", () => client.end()).on("close", (hadError) => (hadError ? this.cut() : client.destroySoon()));
    client.on("close", (hadError) => (hadError ? server.destroy() : server.destroySoon()));
    client.on("data", (bytes: Buffer) => (this.sent += bytes.length)).pipe(server);
    server.resume();
    await Promise.all(closed);
  }

  /** Ends the connection with a TCP reset, so that the client cannot mistake a partial download for a complete one. */
  cut(): void {
    this.#abort.abort();
    this.#server?.destroy();
    if (!this.#client.destroyed && !this.#client.writableEnded) this.#client.resetAndDestroy();
    this.#client.destroy();
  }

  /**
   * Passes bytes to the client, and returns whether their buffer can be reused. If not, the server is paused until it
   * can.
   */
  #deliver(server: Socket, bytes: Uint8Array): boolean {
    let isWaiting = false;
    this.received += bytes.length;
    this.#client.write(bytes, () => isWaiting && server.resume());
    isWaiting = this.#client.writableLength > 0;
    return !isWaiting;
  }

  async #dialDirect({ host, port, addresses }: Route): Promise<Socket> {
    const judged = addresses.map((address) => ({ address, family: isIP(address) }));
    const lookup: LookupFunction = (_name, _options, done) => process.nextTick(done, null, judged);
    // Reading into one large buffer again and again doubles the rate of a download.
    const buffer = Buffer.allocUnsafeSlow(bufferBytes);
    const server: Socket = connect({
      ...{ host: addressOfHost(host) ?? host, port, lookup, autoSelectFamily: true },
      ...{ allowHalfOpen: true, noDelay: true, signal: this.#abort.signal },
      onread: { buffer, callback: (length) => this.#deliver(server, buffer.subarray(0, length)) },
    });
    await once(server.on("error", () => {}).pause(), "connect");
    return server;
  }

  #dialThrough({ host, port }: Route, proxy: URL): Promise<Socket> {
    const login = Buffer.from(decodePercents(`${proxy.username}:${proxy.password}`)).toString("base64");
    const path = `${host}:${port}`;
    const headers = { host: path, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
    const servername = addressOfHost(proxy.hostname) ? "" : proxy.hostname;
    const options = { method: "CONNECT", path, headers, servername, agent: false, signal: this.#abort.signal };
    return new Promise((resolve, reject) => {
      const request = (proxy.protocol === "https:" ? https : http).request(proxy.origin, options);
      request.on("error", reject).end();
      request.on("connect", ({ statusCode }, server, early) => {
        server.on("error", () => {}).pause();
        if (statusCode !== 200) {
          server.destroy();
          return reject(new Error(`this machine's own proxy answered ${statusCode}`));
        }
        if (early.length > 0) server.unshift(early);
        server.allowHalfOpen = true;
        resolve(server.on("data", (bytes: Buffer) => this.#deliver(server, bytes) || server.pause()));
      });
    });
  }
}
