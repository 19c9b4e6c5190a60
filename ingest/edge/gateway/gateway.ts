import type { IncomingMessage, ServerResponse } from "node:http";
import { type Dispatcher, ProxyAgent } from "undici";
import { BackgroundJob } from "../../../infra/background-job.js";
import { outbound } from "../../../infra/outbound.js";
import { report } from "../../../infra/report.js";
import { waitFor } from "../../../infra/wait.js";
import { type Lease, leaseState, permit } from "../../../ledger/state/leases.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import type { Edge } from "../context.js";
import { type Admitted, type Call, callOf } from "./call.js";
import { CallRecorder } from "./call-recorder.js";
import type { Kept } from "./capture.js";
import { encodingOf } from "./encoding.js";
import { clientSessionEvent, denialEvents, outcomeEvents, requestEvent } from "./events.js";
import type { ModelGuard } from "./guard.js";
import { HeldBody, maxBodyBytes, type Room, roomIn } from "./held-body.js";
import { outgoingRequest } from "./outgoing.js";
import { type ReadReply, ReplyCopy } from "./reply-copy.js";
import { examineBody, receiveBody } from "./request-body.js";
import { Runs } from "./runs.js";
import { type Target, targetOf } from "./target.js";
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
const sweepMillis = 2000;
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
  /** The agent of each call that has ended, but whose reply is still being read. */
  readonly #reading = new Map<Promise<void>, string>();
  readonly #room: Room;
  readonly #sweeping = new BackgroundJob(() => this.#sweep(), {
    onError: (error) => report("warn", "the gateway could not tidy up", { cause: messageOf(error) }),
  });
  #stopping = false;

  constructor(edge: Edge, options: GatewayOptions) {
    const settings = edge.config.gateway;
    this.#edge = edge;
    this.#options = options;
    this.#recorder = new CallRecorder(edge);
    this.#room = roomIn(edge.home.run);
    const choices = options.vendors.map(
      (vendor) => [vendor, configuredUpstream(vendor, settings, process.env, options.port)] as const,
    );
    this.runs = new Runs(edge.home, new Map(choices), () => this.#sweeping.wake(sweepMillis));
    // A model may think for many minutes, so only the client's own timeout applies.
    const patient = { headersTimeout: 0, bodyTimeout: 0 };
    const proxy = settings.proxy && new ProxyAgent({ ...patient, uri: settings.proxy });
    this.#dispatcherFor = proxy ? () => proxy : outbound(patient);
    this.#sweeping.wake();
  }

  readonly serve = (request: IncomingMessage, response: ServerResponse): void => {
    this.#serve(request, response)
      .catch((thrown: unknown) => {
        const error = LedgerError.of(thrown);
        if (error.code === "internal") report("error", "a model call failed", { cause: error.message });
        refuse(response, error);
      })
      .finally(() => {
        if (this.#serving.delete(response)) this.#sweeping.wake(sweepMillis);
      });
  };

  /** Waits until a lease's calls have ended and their events have receipts. Says whether that was in time. */
  async settle(leaseId: string, timeoutMillis: number): Promise<boolean> {
    const deadline = Date.now() + timeoutMillis;
    const lease = (await this.#edge.access.leases.current()).get(leaseId);
    const isQuiet = await waitFor(() => ![...this.#serving.values()].includes(leaseId), timeoutMillis, 5);
    return isQuiet === true && (!lease || this.#recorder.flush(lease.agent, leaseId, deadline - Date.now()));
  }

  async caughtUp(): Promise<void> {
    await Promise.allSettled(this.#reading.keys());
    await this.#recorder.caughtUp();
  }

  /** `hangUp` ends the calls in hand. */
  async close(hangUp: () => void): Promise<void> {
    this.#stopping = true;
    void this.#sweeping.stop();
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
    this.#sweeping.wake(sweepMillis);
    if (headers.upgrade?.toLowerCase() === "websocket")
      throw new LedgerError("websocket_unsupported", "the gateway cannot record a WebSocket. Use HTTP.");
    const run = await this.runs.of(lease.id);
    const upstream = upstreamFor(vendor, usable(run.upstreamOf(vendor), target), path, headers);
    const endpoint = vendor.endpoints.find((one) => one.method.test(method) && one.path.test(path));
    const [sent, received] = [new HeldBody(this.#room), new HeldBody(this.#room)];
    try {
      await receiveBody(request, sent);
      const outgoing = await outgoingRequest(request, target, upstream, sent);
      const dispatcher = this.#dispatcherFor(upstream.origin);
      if (endpoint && !endpoint.read) return void (await relay(dispatcher, outgoing, response));

      const encoding = encodingOf(headers["content-encoding"]);
      const body = await examineBody(sent, encoding);
      const kept = { body: sent, encoding, size: body.size, truncated: (body.size ?? 0) > maxBodyBytes };
      const call = await this.#admit({ request, target, endpoint, lease, run, body }, kept);
      const ended = await relay(
        dispatcher,
        outgoing,
        response,
        (head) => new ReplyCopy(endpoint?.read, head, received),
      );
      await this.#recordOutcome(call, lease, upstream, ended);
    } finally {
      sent.release();
      received.release();
    }
  }

  /** Records a request. If the call may not be sent, it records the denial too, and throws. */
  async #admit(admitted: Admitted, kept: Kept): Promise<Call> {
    const { endpoint, lease, run } = admitted;
    const call = callOf(admitted, this.#edge.identity.origin);
    const { model, secrets } = call;
    const from = { agent: lease.agent, leaseId: lease.id };
    // This note moves a resumed conversation from its earlier run to this one, so it must come before the call.
    if (run.sessionId && run.sessionId !== call.sessionId && !run.clientSessions.has(call.sessionId)) {
      run.clientSessions.add(call.sessionId);
      this.#recorder.record([{ ...from, event: clientSessionEvent(call, run.sessionId) }]);
    }
    this.#recorder.open({
      agent: lease.agent,
      leaseId: lease.id,
      event: requestEvent(call),
      body: { kept, role: "request", secrets },
    });
    try {
      // At an endpoint that we do not know, the body's model may not be the one that runs.
      if (lease.models) permit(lease, { scopes, model: (endpoint && model) ?? "" }, Date.now());
      // A budget must count the agent's earlier calls, even if their replies are still being read.
      for (const [done, agent] of [...this.#reading]) if (agent === lease.agent) await done;
      await this.#options.guard?.admit(call);
      return call;
    } catch (error) {
      this.#recorder.record(denialEvents(call, LedgerError.of(error).code).map((event) => ({ ...from, event })));
      throw error;
    }
  }

  #recordOutcome(call: Call, { agent, id: leaseId }: Lease, upstream: Upstream, ended: Relayed): Promise<void> {
    const { guard, price } = this.#options;
    const record = (reply: ReadReply | undefined): void => {
      this.#reading.delete(done);
      const cost = reply && price(call.vendor, upstream.url, call.model ?? "", reply);
      const events = outcomeEvents(call, ended, reply, cost, this.#stopping);
      const outcome = events.at(-1);
      const body = reply && ({ kept: reply.kept, role: "response", secrets: call.secrets } as const);
      this.#recorder.record(
        events.map((event) => ({ agent, leaseId, event, body: event === outcome ? body : undefined })),
      );
      guard?.spent(call, outcome?.llm ?? {});
    };
    const done = Promise.resolve(ended.reply).then(record);
    this.#reading.set(done, agent);
    return done;
  }

  async #authorize({ vendor, path, lease: token }: Target): Promise<Lease> {
    const { access } = this.#edge;
    const lease = await access.authorize(token, { scopes, routes: [`/${vendor.name}`, `/${vendor.name}${path}`] });
    const { refusal } = access.spend(lease, 1);
    if (refusal) throw refusal;
    return lease;
  }

  async #sweep(): Promise<void> {
    const hasEvents = this.#recorder.sweep();
    const hasKeys = await this.runs.sweep(async (leaseId) => {
      const lease = (await this.#edge.access.leases.current()).get(leaseId);
      const stateAt = (at: number): string => (lease ? leaseState(lease, at) : "revoked");
      const now = Date.now();
      if (stateAt(now) === "active") return "active";
      // A wrapper renews a lease that ran out while its machine slept.
      return stateAt(now) === "expired" && stateAt(now - renewableMillis) === "active" ? "lapsed" : "over";
    });
    // With neither, the next call or run starts the sweeps again.
    if (hasEvents || hasKeys) this.#sweeping.wake(sweepMillis);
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
