import type { FastifyPluginAsync, FastifyRequest } from "fastify";
import { bodyOf } from "../../../infra/http.js";
import { LedgerError } from "../../../proto/errors.js";
import { encodeEvent } from "../../../proto/event.js";
import type { Binding } from "./binding.js";
import type { Gateway } from "./gateway.js";

/** The routes of the home's socket that `bindLease` calls. */
export const gatewayRoutes: FastifyPluginAsync<{ gateway(): Promise<Gateway> }> = async (server, { gateway }) => {
  const sent = <T>(request: FastifyRequest): T => JSON.parse(bodyOf(request).toString());

  server.post("/gateway/bind", async (request) => {
    const binding = sent<Binding>(request);
    const { leaseId, sessionId, parentActionId, adapter } = binding;
    if (!/^ls_[0-9a-f]+$/.test(leaseId))
      throw new LedgerError("usage", "that is not a lease's id. Give one like ls_….");
    // What the log would refuse must fail now, and not with each call.
    encodeEvent({ id: leaseId, kind: "llm", phase: "note", sessionId, parentActionId, adapter });
    return { keyed: (await gateway()).runs.bind(binding) };
  });

  server.post("/gateway/settle", async (request) => {
    const { leaseId, timeoutMillis } = sent<{ leaseId: string; timeoutMillis: number }>(request);
    return { settled: await (await gateway()).settle(leaseId, timeoutMillis) };
  });

  server.post("/gateway/release", async (request) => {
    (await gateway()).runs.release(sent<{ leaseId: string }>(request).leaseId);
    return {};
  });
};
