// A runtime behind the http/0.1 provider API, and as MCP tools at /mcp. Every route needs a lease.
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Home } from "../../../infra/home.js";
import { bodyOf, createHttpServer } from "../../../infra/http.js";
import { version } from "../../../infra/version.js";
import { Access, bearerToken } from "../../../ingest/access.js";
import { openEvidence, readRecords } from "../../../ledger/evidence.js";
import { leaseFold } from "../../../ledger/state/leases.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { parseStrictJson } from "../../../proto/json.js";
import { problemIn } from "../capabilities/capability.js";
import { invalid, isTransient, oneLine } from "../failure.js";
import { covers } from "../runtime/grants.js";
import { errorOf, identityOf } from "../runtime/intent.js";
import type { Runtime } from "../runtime/runtime.js";
import { mcpServer } from "./mcp.js";
import { offersOf } from "./offers.js";
import * as wire from "./wire.js";

/** The other actors that a lease's agent may act as. A name may end in `*`. */
export type Delegates = Readonly<Record<string, readonly string[]>>;

const { protocol, protocolHeader } = wire;
const bodyLimit = 4 * 1024 * 1024;
const late = { status: "failed", error: errorOf("failed", "timeout", "it came after its deadline.") } as const;

export function providerServer(runtime: Runtime, home: Home, delegates: Delegates): FastifyInstance {
  const { providers, settleAfterMillis, now } = runtime.settings;
  const access = new Access({ current: async () => readRecords(openEvidence(home), leaseFold) });
  const agents = new WeakMap<FastifyRequest, string>();
  const server = createHttpServer();

  function invocationIn(request: FastifyRequest): wire.Invocation & { key: string } {
    const parsed = wire.invocationSchema.safeParse(parseStrictJson(bodyOf(request).toString()));
    if (!parsed.success) throw invalid(`${problemIn(parsed.error, "invocation")}. See docs/reference/intents.md.`);
    const { actor, idempotency_key, invocation_id } = parsed.data;
    const agent = agents.get(request) ?? "";
    const others = Object.hasOwn(delegates, agent) ? delegates[agent] : undefined;
    if (covers([agent, ...(others ?? [])].map(identityOf), actor.ref))
      return { ...parsed.data, key: idempotency_key ?? invocation_id };
    throw new LedgerError("authority_denied", `${agent} may not act as ${actor.ref}. Allow that under delegates.`);
  }

  void server.register(async (api) => {
    api.addHook("onRequest", async (request, reply) => {
      reply.header(protocolHeader, protocol);
      const need = { scopes: ["intents:run" as const], routes: ["/intents"] };
      const lease = await access.authorize(bearerToken(request.headers.authorization), need);
      const { refusal } = access.spend(lease, 1);
      if (refusal) throw refusal;
      agents.set(request, lease.agent);
      if ((request.headers[protocolHeader] ?? protocol) !== protocol)
        throw new LedgerError("unsupported_version", `this server speaks only ${protocol}. Send that version.`);
    });
    api.setErrorHandler((thrown, _, reply) => {
      const error = hasCode(thrown, "FST_ERR_CTP_BODY_TOO_LARGE")
        ? new LedgerError("too_large", `the body is over the limit of ${bodyLimit} bytes. Send less.`)
        : LedgerError.of(thrown);
      if (error.retryAfterSeconds) reply.header("retry-after", error.retryAfterSeconds);
      const code = wire.wireCode(error.code);
      const message = oneLine(error.message);
      return reply.code(error.status).send({ protocol, error: { code, message, retryable: isTransient(code) } });
    });

    api.get("/.well-known/runtime-provider", async () => ({
      protocol,
      provider: { id: "evidence-ledger", version },
      implements: (await offersOf(providers)).map(({ offer }) => offer),
      bindings: [{ type: "http", version: "0.1" }],
    }));

    api.get("/health", async () => {
      const all = await providers.health();
      const ailing = all.filter(({ healthy }) => !healthy).map(({ id }) => id);
      const status = ailing.length === 0 ? "ok" : ailing.length < all.length ? "degraded" : "unavailable";
      const detail = ailing.length > 0 ? oneLine(`not answering: ${ailing.join(", ")}`) : undefined;
      return { protocol, status, checked_at: new Date().toISOString(), detail };
    });

    api.post("/invocations", { bodyLimit }, async (request) => {
      const invocation = invocationIn(request);
      const { capability, actor, input, profile, traits, evidence, key, execution_id: parentActionId } = invocation;
      if (!/^0\.1\./.test(capability.version))
        throw new LedgerError(
          "unsupported_version",
          "this server has only version 0.1 of each capability. Ask for that.",
        );
      // Never start after the deadline: the caller has given up, and will assume that nothing happened.
      const timeoutMillis = Date.parse(invocation.deadline) - now();
      if (timeoutMillis <= 0) return wire.providerResult(invocation, (await runtime.recall(actor.ref, key)) ?? late);
      const asked = { input, profile, traits, parentActionId, timeoutMillis, claims: evidence.require };
      const intent = { capability: capability.id, actor: actor.ref, idempotencyKey: key, ...asked };
      return wire.providerResult(invocation, await runtime.execute(intent));
    });

    api.post<{ Params: { id: string } }>("/invocations/:id/reconcile", { bodyLimit }, async (request) => {
      const invocation = invocationIn(request);
      if (request.params.id !== invocation.invocation_id)
        throw invalid("the path names another invocation. Correct it.");
      const settled = now() >= Date.parse(invocation.deadline) + settleAfterMillis;
      return wire.reconciliation(invocation, await runtime.recall(invocation.actor.ref, invocation.key), settled);
    });

    // With no sessions, each request is judged by its own lease, and there is no stream to GET.
    api.all("/mcp", { bodyLimit }, async (request, reply) => {
      if (request.method !== "POST") return reply.code(405).header("allow", "POST").send();
      const message = parseStrictJson(bodyOf(request).toString());
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
      const tools = mcpServer(runtime, agents.get(request) ?? "");
      await tools.connect(transport);
      reply.hijack().raw.on("close", () => void tools.close());
      return transport.handleRequest(request.raw, reply.raw, message);
    });
  });
  return server;
}
