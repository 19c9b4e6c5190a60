// For an SDK that runs as the home's owner and has no protobuf: Python's, which uses its standard library alone.
import type { FastifyPluginAsync } from "fastify";
import { bodyOf } from "../../infra/http.js";
import { issueLease } from "../../ledger/state/leases.js";
import { parseAgent } from "../../proto/ids.js";
import { limits } from "../../proto/limits.js";
import { candidatesInJson } from "../admission.js";
import { type Edge, keepRecord } from "../edge/context.js";

const leaseMillis = 3_600_000;

type ForAgent = { Params: { agent: string } };

export const producerRoutes: FastifyPluginAsync<Edge> = async (server, { transport, identity }) => {
  server.post<ForAgent>("/producers/:agent/events", { bodyLimit: 8 * limits.frameBytes }, (request) =>
    transport.submit(
      { agent: parseAgent(request.params.agent), channel: "api" },
      candidatesInJson(bodyOf(request), identity.origin),
    ),
  );

  // `wrapFetch` in either SDK, when it was given no lease.
  server.post<ForAgent>("/producers/:agent/gateway-lease", async (request) => {
    const now = Date.now();
    const terms = { agent: parseAgent(request.params.agent), expiresAt: now + leaseMillis };
    const { token, event } = issueLease({ ...terms, scopes: ["gateway:llm"] }, now);
    await keepRecord(transport, event);
    return { token, expiresAt: terms.expiresAt };
  });
};
