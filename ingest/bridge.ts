import type { FastifyInstance, FastifyRequest } from "fastify";
import { createHttpServer } from "../infra/http.js";
import { type Lease, type Scope, scopes } from "../ledger/state/leases.js";
import { LedgerError } from "../proto/errors.js";
import { refused } from "../proto/receipt.js";
import { type Access, bearerToken } from "./access.js";
import type { Candidate } from "./admission.js";
import { Allowance, holdBody } from "./allowance.js";
import { describeRoutes } from "./routes/openapi.js";
import { requireOwnSite, type Site } from "./sites.js";

declare module "fastify" {
  interface FastifyContextConfig {
    /** The scope that a route needs, "any" for any lease, or "none". The default is `evidence:read`. */
    scope?: Scope | "any" | "none";
  }
}

const leases = new WeakMap<FastifyRequest, Lease>();

export function createBridge(access: Access, site: Site): FastifyInstance {
  const bridge = createHttpServer();
  describeRoutes(bridge);
  bridge.addHook("onRequest", async (request) => requireOwnSite(request.headers, site));
  admitLeases(bridge, access);
  bridge.get("/healthz", { config: { scope: "none", summary: "Says that the bridge is up." } }, () => ({ ok: true }));
  return bridge;
}

/** Checks each request's lease against its route's `config`, before the body is read. */
export function admitLeases(app: FastifyInstance, access: Access, { signedInOnly = false } = {}): void {
  const bodies = new Allowance(96 * 1024 * 1024);
  app.addHook("onRequest", async (request, reply) => {
    const { scope = "evidence:read", alias } = request.routeOptions.config;
    if (scope === "none" || request.is404) return;
    const routes = scope === "any" ? undefined : [...(alias ? [alias] : []), request.routeOptions.url ?? ""];
    const lease = await access.authorize(bearerToken(request.headers.authorization), {
      scopes: scopesFor(scope),
      routes,
    });
    if (signedInOnly && !lease.signIn)
      throw new LedgerError(
        "lease_forbidden",
        "the team's address takes only a person's sign-in. Use this lease on the bridge.",
      );
    leases.set(request, lease);
    // A route that takes events spends the rate one event at a time instead.
    const { refusal } = access.spend(lease, scope === "evidence:read" ? 1 : 0);
    if (refusal) throw refusal;
    holdBody(bodies, request, reply);
  });
}

/** The lease that admitted a request. */
export function leaseOf(request: FastifyRequest): Lease {
  const lease = leases.get(request);
  if (lease) return lease;
  throw new LedgerError("internal", "this route asks for no lease.");
}

/** Refuses the candidates that lie past the lease's rate, and says when to send those again. */
export function withinRate(
  access: Access,
  lease: Lease,
  candidates: readonly Candidate[],
): { candidates: readonly Candidate[]; retryAfter?: number | undefined } {
  const { granted, refusal } = access.spend(lease, candidates.length);
  if (!refusal) return { candidates };
  return {
    candidates: candidates.map((one, place) => (place < granted ? one : refused(refusal))),
    retryAfter: refusal.retryAfterSeconds,
  };
}

function scopesFor(scope: Scope | "any"): readonly Scope[] {
  if (scope === "any") return scopes;
  return scope === "hook:observe" ? [scope, "hook:control"] : [scope];
}
