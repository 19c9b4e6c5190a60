import type { IncomingMessage, ServerResponse } from "node:http";
import { type Dispatcher, ProxyAgent } from "undici";
import { outbound } from "../../../infra/outbound.js";
import { report } from "../../../infra/report.js";
import { repeat, waitFor } from "../../../infra/wait.js";
import { type Lease, leaseState, permit } from "../../../ledger/state/leases.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import type { Edge } from "../context.js";
import { type Admitted, callOf } from "./call.js";
import { CallRecorder } from "./call-recorder.js";
import { decoded } from "./encoding.js";
import { clientSessionEvent, denialEvents, outcomeEvents, requestEvent } from "./events.js";
import type { ModelGuard } from "./guard.js";
import { readBody } from "./request-body.js";
import { Runs } from "./runs.js";
import { type Target, targetOf, upstreamHeaders } from "./target.js";
import { type Relayed, refuse, relay } from "./upstream-exchange.js";
import { configuredUpstream, type Upstream, upstreamFor } from "./upstreams.js";
import type { Pricer, Vendor } from "./vendor.js";

export interface GatewayOptions {
  readonly port: number;
  readonly vendors: readonly Vendor[];
  readonly price: Pricer;
  readonly guard?: ModelGuard | undefined;
}

const scopes = ["gateway:llm"] as const;
const renewableMillis = 7 * 86_400_000;

/** Stands between model clients and their vendors. It serves plain node:http, since every microsecond is added to a call. */
export class Gateway {
  readonly runs: Runs;
  readonly #edge: Edge;
  readonly #options: GatewayOptions;
  readonly #recorder: CallRecorder;
  readonly #dispatcherFor: (origin: string) => Dispatcher;
  /** The lease of each request in hand. */
  readonly #serving = new Map<ServerResponse, string>();
  readonly #stopSweeping: () => Promise<void>;
  #stopping = false;

  constructor(edge: Edge, options: GatewayOptions) {
    const settings = edge.config.gateway;
    this.#edge = edge;
    this.#options = options;
    this.#recorder = new CallRecorder(edge);
    const choices = options.vendors.map(
      (vendor) => [vendor, configuredUpstream(vendor, settings, process.env, options.port)] as const,
    );
    this.runs = new Runs(edge.home, new Map(choices));
    // A model may think for many minutes. The client's own patience is the limit.
    const patient = { headersTimeout: 0, bodyTimeout: 0 };
    const proxy = settings.proxy && new ProxyAgent({ ...patient, uri: settings.proxy });
    this.#dispatcherFor = proxy ? () => proxy : outbound(patient);
    this.#stopSweeping = repeat(
      2000,
      () => this.#sweep(),
      (error) => report("warn", "the gateway could not tidy up", { cause: messageOf(error) }),
    );
  }

  readonly serve = (request: IncomingMessage, response: ServerResponse): void => {
    this.#serve(request, response)
      .catch((thrown: unknown) => {
        const error = LedgerError.of(thrown);
        if (error.code === "internal") report("error", "a model call failed", { cause: error.message });
        refuse(response, error);
      })
      .finally(() => this.#serving.delete(response));
  };

  /** Waits until a lease's calls have ended and their events have receipts. Says whether that was in time. */
  async settle(leaseId: string, timeoutMillis: number): Promise<boolean> {
    const deadline = Date.now() + timeoutMillis;
    const lease = (await this.#edge.access.leases.current()).get(leaseId);
    const isQuiet = await waitFor(() => ![...this.#serving.values()].includes(leaseId), timeoutMillis, 5);
    return isQuiet === true && (!lease || this.#recorder.flush(lease.agent, leaseId, deadline - Date.now()));
  }

  caughtUp(): Promise<void> {
    return this.#recorder.caughtUp();
  }

  /** `hangUp` ends the calls in hand. */
  async close(hangUp: () => void): Promise<void> {
    this.#stopping = true;
    void this.#stopSweeping();
    hangUp();
    await waitFor(() => this.#serving.size === 0, 300, 5);
    await this.#recorder.close();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "", method = "GET", headers } = request;
    if (url === "/healthz") return void response.setHeader("content-type", "application/json").end('{"ok":true}');
    const target = targetOf(this.#options.vendors, url, headers);
    const { vendor, path } = target;
    const lease = await this.#authorize(target);
    this.#serving.set(response, lease.id);
    if (headers.upgrade?.toLowerCase() === "websocket")
      throw new LedgerError("websocket_unsupported", "the gateway cannot record a WebSocket. Use HTTP.");
    const run = await this.runs.of(lease.id);
    const upstream = upstreamFor(vendor, usable(run.upstreamOf(vendor), target), path, headers);
    const sent = await readBody(request);
    const outgoing = {
      origin: upstream.origin,
      path: vendor.upstreamPath(upstream.path, path + target.query, upstream.isExact),
      method,
      headers: upstreamHeaders(target, headers, upstream),
      body: sent.length > 0 ? sent : null,
    };
    if (vendor.sign) outgoing.headers = vendor.sign(outgoing, upstream);
    const endpoint = vendor.endpoints.find((one) => one.method.test(method) && one.path.test(path));
    const send = (): Promise<Relayed> =>
      relay(this.#dispatcherFor(upstream.origin), outgoing, response, endpoint?.read);
    if (endpoint && !endpoint.read) return void (await send());

    const body = decoded(sent, headers["content-encoding"]);
    await this.#record({ request, target, endpoint, lease, run, body }, upstream, send);
  }

  /** Records a request, sends it unless it is denied, and records how that went. */
  async #record(admitted: Admitted, upstream: Upstream, send: () => Promise<Relayed>): Promise<void> {
    const { endpoint, lease, run, body } = admitted;
    const call = callOf(admitted, this.#edge.identity.origin);
    const { model, secrets } = call;
    const from = { agent: lease.agent, leaseId: lease.id };
    const requested = { role: "request", bytes: body, truncated: false, secrets } as const;
    // A resumed conversation changes runs at this note, so it comes before the call.
    if (run.sessionId && run.sessionId !== call.sessionId && !run.clientSessions.has(call.sessionId)) {
      run.clientSessions.add(call.sessionId);
      this.#recorder.record([{ ...from, event: clientSessionEvent(call, run.sessionId) }]);
    }
    this.#recorder.open({ ...from, event: requestEvent(call), body: requested });

    const { guard, price } = this.#options;
    try {
      // At an endpoint that we do not know, the body's model may not be the one that runs.
      if (lease.models) permit(lease, { scopes, model: (endpoint && model) ?? "" }, Date.now());
      await guard?.admit(call);
    } catch (error) {
      this.#recorder.record(denialEvents(call, LedgerError.of(error).code).map((event) => ({ ...from, event })));
      throw error;
    }

    const relayed = await send();
    const { reply } = relayed;
    const cost = reply && price(call.vendor, upstream.url, model ?? "", reply);
    const events = outcomeEvents(call, relayed, cost, this.#stopping);
    const outcome = events.at(-1);
    const { body: bytes, truncated = false, isStream } = reply ?? {};
    const replied = reply && ({ role: "response", bytes, truncated, isStream, secrets } as const);
    this.#recorder.record(events.map((event) => ({ ...from, event, body: event === outcome ? replied : undefined })));
    guard?.spent(call, outcome?.llm ?? {});
  }

  async #authorize({ vendor, path, lease: token }: Target): Promise<Lease> {
    const { access } = this.#edge;
    const lease = await access.authorize(token, { scopes, routes: [`/${vendor.name}`, `/${vendor.name}${path}`] });
    const { refusal } = access.spend(lease, 1);
    if (refusal) throw refusal;
    return lease;
  }

  async #sweep(): Promise<void> {
    this.#recorder.sweep();
    await this.runs.sweep(async (leaseId) => {
      const lease = (await this.#edge.access.leases.current()).get(leaseId);
      const stateAt = (at: number): string => (lease ? leaseState(lease, at) : "revoked");
      const now = Date.now();
      if (stateAt(now) === "active") return "active";
      // A wrapper renews a lease that ran out while its machine slept.
      return stateAt(now) === "expired" && stateAt(now - renewableMillis) === "active" ? "lapsed" : "over";
    });
  }
}

/** A local model may need no key, but the vendor's own address always does. */
function usable(upstream: Upstream, { vendor, logins }: Target): Upstream {
  if (upstream.key || logins.length > 0 || upstream.origin !== vendor.defaultUpstream) return upstream;
  const variable = vendor.sources[0]?.key;
  const first = variable
    ? `Set ${variable} where you run "ledger wrap" or "ledger up", or`
    : "Sign the client in, or set";
  const remedy = `${first} gateway.${vendor.name} in config.yaml`;
  throw new LedgerError("vendor_key_missing", `the gateway has no key for /${vendor.name}. ${remedy}.`);
}
