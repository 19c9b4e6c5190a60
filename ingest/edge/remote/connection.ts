// HTTP to the server of a home that has no log. It uses Node's own client, which costs an idle edge the least memory.

import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { checkServerIdentity } from "node:tls";
import { getProxyForUrl } from "proxy-from-env";
import { errorIn } from "../../../infra/socket.js";
import type { Shape } from "../../../ledger/state/record.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import { parsedJson } from "../../../proto/json.js";
import { signInHeader, teamRoute } from "../../team-protocol.js";

export interface Address {
  readonly url: string;
  readonly lease?: string | undefined;
  /** Beside a machine's credential, the sign-in of its person. */
  readonly signIn?: string | undefined;
  /** What each path starts with. By default, that of the members' routes. */
  readonly prefix?: string | undefined;
  /** The only certificate to accept. Without one, the system's authorities decide. */
  readonly certificate?: string | undefined;
}

export interface Request {
  /** Bytes and streams go as they are, and anything else as JSON. */
  readonly body?: Uint8Array | Readable | object | undefined;
  /** How many bytes a stream has. */
  readonly length?: number | undefined;
  /** How long the server may say nothing. */
  readonly timeoutMillis?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

export class Connection {
  readonly #address: Address;
  readonly #tls: https.RequestOptions;
  #agent: Promise<http.Agent> | undefined;

  constructor(address: Address, tls: https.RequestOptions = {}) {
    const { certificate: ca } = address;
    this.#address = address;
    // Through a proxy, Node would check a server that is named by its address against the name "localhost".
    const host = new URL(address.url).hostname.replace(/^\[|\]$/g, "");
    const named: https.RequestOptions = { checkServerIdentity: (_, shown) => checkServerIdentity(host, shown) };
    this.#tls = Object.assign(named, ca && { ca, allowPartialTrustChain: true }, tls);
  }

  /** Makes a request whose answer is JSON of this shape. */
  async ask<Answer>(path: string, shape: Shape<Answer>, request: Request = {}): Promise<Answer> {
    const answer = shape.safeParse(parsedJson(await this.#whole(await this.open(path, request)))).data;
    if (answer === undefined) throw this.#notALedger();
    return answer;
  }

  /** Makes a request, and gives the body of a successful answer as a stream. */
  async open(path: string, request: Request = {}): Promise<IncomingMessage> {
    const reply = await this.reach((this.#address.prefix ?? teamRoute) + path, request);
    if ((reply.statusCode ?? 500) < 300) return reply;
    const error = errorIn(await this.#whole(reply));
    // Only the ledger's word on the events is final. A wrong address must not make an edge drop them.
    const isStrange = error.code === "internal" || error.code === "site_refused" || /no such route/.test(error.message);
    throw isStrange && reply.statusCode !== 500 ? this.#notALedger() : error;
  }

  /** Makes a request, and gives the answer whatever its status. */
  async reach(path: string, { body, length, timeoutMillis = 10_000, signal }: Request = {}): Promise<IncomingMessage> {
    const { url, lease, signIn } = this.#address;
    const isBytes = body instanceof Uint8Array || body instanceof Readable;
    const headers = {
      ...(lease && { authorization: `Bearer ${lease}` }),
      ...(signIn && { [signInHeader]: signIn }),
      ...(body && { "content-type": isBytes ? "application/octet-stream" : "application/json" }),
      ...(length && { "content-length": length }),
    };
    this.#agent ??= agentFor(url);
    const options = { ...this.#tls, agent: await this.#agent, method: body ? "POST" : "GET", headers, signal };
    return new Promise((resolve, reject) => {
      const outgoing = (url.startsWith("https:") ? https : http).request(
        url.replace(/\/+$/, "") + path,
        options,
        resolve,
      );
      const giveUp = (): void => {
        reject(this.#unreachable(new Error("timed out")));
        outgoing.destroy(new Error("timed out"));
      };
      // A socket's own timer starts only once a proxy has connected it.
      const connecting = setTimeout(giveUp, timeoutMillis).unref();
      outgoing.on("socket", (socket) => {
        clearTimeout(connecting);
        socket.setTimeout(timeoutMillis);
      });
      outgoing.setTimeout(timeoutMillis, giveUp).on("error", (error) => reject(this.#unreachable(error)));
      if (body instanceof Readable) body.on("error", (error) => outgoing.destroy(error)).pipe(outgoing);
      else outgoing.end(isBytes || !body ? body : JSON.stringify(body));
    });
  }

  /** Drops the open connections, which a network that has changed leaves dead. */
  reset(): void {
    void this.#agent?.then((agent) => agent.destroy());
    this.#agent = undefined;
  }

  #whole(reply: IncomingMessage): Promise<Buffer> {
    return buffer(reply).catch((error: unknown) => Promise.reject(this.#unreachable(error)));
  }

  #unreachable(cause: unknown): LedgerError {
    const { url } = this.#address;
    if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(String(Object(cause).code))) {
      const message = `${url} does not show the certificate that this machine trusts (${messageOf(cause)}). If the server has a new one, ask for a new invitation and run "ledger join" again.`;
      return new LedgerError("certificate_mismatch", message, { cause });
    }
    const message = `the ledger at ${url} did not answer (${messageOf(cause)}). Check the network, and HTTPS_PROXY if you need a proxy.`;
    return new LedgerError("ledger_unavailable", message, { cause });
  }

  #notALedger(): LedgerError {
    const message = `${this.#address.url} does not answer as a team's ledger. Check the address, and that the ledger there is not an older version.`;
    return new LedgerError("ledger_unavailable", message);
  }
}

async function agentFor(url: string): Promise<http.Agent> {
  // A server closes a connection that has been idle for over a minute.
  const options = { keepAlive: true, timeout: 50_000 };
  if (!url.startsWith("https:")) return new http.Agent(options);
  const proxy = getProxyForUrl(url);
  return proxy ? new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, options) : new https.Agent(options);
}
