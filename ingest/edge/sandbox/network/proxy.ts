// A sandbox's only way out. It runs in the wrapper, so that a download never holds up the edge's answers to hooks.
import { lookup } from "node:dns/promises";
import { STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { networkInterfaces } from "node:os";
import { getProxyForUrl } from "proxy-from-env";
import { repeat, waitFor } from "../../../../infra/wait.js";
import { LedgerError, messageOf } from "../../../../proto/errors.js";
import type { RunState } from "../run-state.js";
import { addressOfHost, allowsAddress, allowsHost, rangeOfAddress, spellingsOf } from "./addresses.js";
import type { ConnectionLog, Ending } from "./connection-log.js";
import { type Destination, type ProxyRequest, readRequest } from "./request.js";
import { type Route, Tunnel } from "./tunnel.js";

export interface ProxyOptions {
  runState(): Promise<RunState>;
  readonly log: ConnectionLog;
  /** The ledger's ports that the run uses, and where each leads. They keep their own records. */
  readonly services: ReadonlyMap<number, Route>;
  /** The ledger's other ports, which no policy opens. */
  readonly closedPorts: readonly number[];
}

/** Why a connection does not go ahead. `failed` is for one that was allowed. */
interface Obstacle {
  readonly phase: "denied" | "failed";
  readonly cause: string;
  readonly message: string;
}

interface Open {
  readonly tunnel: Tunnel;
  /** Absent for the ledger's own services. */
  route?: Route;
  cutBy?: string;
}

const mostOpen = 1024;
const reviewMillis = 1000;
/** Long enough for the supervisor to restart the edge. */
const edgePatienceMillis = 3000;
const refusalMillis = 1000;

export class SandboxProxy {
  /** The connections that were reset unread, since too many were open. */
  turnedAway = 0;
  readonly #options: ProxyOptions;
  readonly #open = new Map<Open, Promise<unknown>>();
  readonly #stopReviewing: () => Promise<void>;

  constructor(options: ProxyOptions) {
    this.#options = options;
    this.#stopReviewing = repeat(
      reviewMillis,
      () => this.#review(),
      // While the edge is down, new connections are refused and existing ones continue.
      () => {},
    );
  }

  /** Takes a connection to the proxy's own port, or one that was made straight to `destination`. */
  accept(client: Socket, destination?: Destination): void {
    client.allowHalfOpen = true;
    client.on("error", () => {}).setNoDelay(true);
    const open = { tunnel: new Tunnel(client) };
    if (this.#open.size >= mostOpen) {
      this.turnedAway += 1;
      open.tunnel.cut();
      return;
    }
    const served = this.#serve(client, open, destination).catch(() => open.tunnel.cut());
    this.#open.set(
      open,
      served.finally(() => this.#open.delete(open)),
    );
  }

  /** Resolves once every connection has its outcome. */
  async close(): Promise<void> {
    for (const { tunnel } of this.#open.keys()) tunnel.cut();
    void this.#stopReviewing();
    await Promise.all(this.#open.values());
  }

  async #serve(client: Socket, open: Open, direct: Destination | undefined): Promise<unknown> {
    const { tunnel } = open;
    const request: ProxyRequest | undefined = direct ?? (await readRequest(client));
    if (!request)
      return refuse(client, 400, "this is an HTTP proxy. Send it CONNECT HOST:PORT, or a full http:// URL.");
    const carry = (): Promise<void> => {
      if (!direct && !request.head) client.write("HTTP/1.1 200 Connection established\r\n\r\n");
      return tunnel.carry(request.head);
    };
    const service = spellingsOf(request.host).includes("localhost") && this.#options.services.get(request.port);
    if (service) return tunnel.dial(service).then(carry);

    const runState = await this.#runState();
    const logged = this.#options.log.open(request, runState?.activity);
    const stop = ({ phase, cause, message }: Obstacle): Promise<unknown> => {
      if (direct) tunnel.cut();
      else refuse(client, phase === "denied" ? 403 : 502, `${cause}: ${message}`);
      return logged.end({ phase, cause });
    };
    if (!runState) return stop(denied("ledger_down", 'the ledger is not running. A person can run "ledger up".'));
    const route = await this.#routeTo(request, runState);
    logged.judged("phase" in route && route.phase === "denied");
    if ("phase" in route) return stop(route);
    try {
      open.route = route;
      await tunnel.dial(route);
    } catch (error) {
      const message = `${request.host}:${request.port} could not be reached (${messageOf(error)}).`;
      return stop({ phase: "failed", cause: open.cutBy ?? "unreachable", message });
    }
    await carry();
    const ending: Ending = open.cutBy ? { phase: "failed", cause: open.cutBy } : { phase: "completed" };
    return logged.end({ ...ending, inputBytes: tunnel.sent, outputBytes: tunnel.received });
  }

  #runState(): Promise<RunState | undefined> {
    const ask = (): Promise<RunState | undefined> =>
      this.#options.runState().catch((error: unknown) => {
        const { code, message } = LedgerError.of(error);
        return code === "ledger_unavailable" ? undefined : { stop: { code, message }, hosts: [] };
      });
    return waitFor(ask, edgePatienceMillis, 100);
  }

  async #routeTo({ host, port }: Destination, runState: RunState): Promise<Route | Obstacle> {
    const refusal = refusalOf(host, runState);
    if (refusal) return refusal;
    const found = await addressesOf(host);
    const ranged = found.map((address) => ({ address, range: rangeOfAddress(address, ownAddresses()) }));
    const isLocal = ranged.some(({ range }) => range === "loopback");
    const { services, closedPorts } = this.#options;
    if (isLocal && (closedPorts.includes(port) || services.has(port)))
      return denied("ledger_port", `port ${port} is the ledger's own.`);
    const through = isLocal ? "" : getProxyForUrl(`${port === 80 ? "http" : "https"}://${host}:${port}`);
    // Behind a company's proxy, outside names often do not resolve here at all.
    if (found.length === 0 && !through)
      return { phase: "failed", cause: "name_unresolved", message: `the name ${host} could not be resolved.` };
    const allowed = ranged.filter(({ address, range }) => allowsAddress(runState.hosts, host, address, range));
    // Another proxy chooses among the addresses by itself, so there all of them must be allowed.
    if (allowed.length < (through ? found.length : 1))
      return denied("address_not_allowed", `${host} leads to an address that the policy's allow.hosts must name.`);
    return { host, port, addresses: allowed.map(({ address }) => address), through };
  }

  /** Closes the open connections that a new freeze or a newly sealed policy no longer allows. */
  async #review(): Promise<void> {
    // Asking also tells an edge that has restarted to follow this run's calls again.
    const runState = await this.#options.runState();
    for (const open of this.#open.keys()) {
      const { route } = open;
      if (!route) continue;
      const isAllowed = (address: string): boolean =>
        allowsAddress(runState.hosts, route.host, address, rangeOfAddress(address, ownAddresses()));
      open.cutBy ??= refusalOf(route.host, runState)?.cause;
      open.cutBy ??= route.addresses.every(isAllowed) ? undefined : "address_not_allowed";
      if (open.cutBy) open.tunnel.cut();
    }
  }
}

function refusalOf(host: string, { stop, hosts }: RunState): Obstacle | undefined {
  if (stop) return denied(stop.code, stop.message);
  return allowsHost(hosts, host)
    ? undefined
    : denied("host_not_allowed", `the policy's allow.hosts leaves out ${host}.`);
}

function denied(cause: string, message: string): Obstacle {
  return { phase: "denied", cause, message };
}

async function addressesOf(host: string): Promise<string[]> {
  const address = addressOfHost(host);
  if (address) return [address];
  return (await lookup(host, { all: true }).catch(() => [])).map((found) => found.address);
}

function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((all = []) => all.map(({ address }) => address));
}

function refuse(client: Socket, status: number, message: string): void {
  const body = `Evidence Ledger's sandbox: ${message}\n`;
  const fields = ["Content-Type: text/plain", `Content-Length: ${Buffer.byteLength(body)}`, "Connection: close"];
  // Closing with the request's body unread would reset the connection before the client has the reason.
  client.resume().end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${fields.join("\r\n")}\r\n\r\n${body}`);
  setTimeout(() => client.destroy(), refusalMillis).unref();
}
