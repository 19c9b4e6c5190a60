import type { FastifyPluginAsync } from "fastify";
import { bodyOf, mediaTypeOf } from "../../infra/http.js";
import { logKeyOf } from "../../ledger/identity.js";
import { decodeFrame } from "../../proto/frame.js";
import { limits } from "../../proto/limits.js";
import { encodeReceipt } from "../../proto/receipt.js";
import { candidatesInJson } from "../admission.js";
import { leaseOf, withinRate } from "../bridge.js";
import type { Edge } from "../edge/context.js";

const protobufType = "application/x-protobuf";
const protobufTypes = [protobufType, "application/protobuf", "application/octet-stream"];

export const eventRoutes: FastifyPluginAsync<Edge> = async (server, { home, transport, access, identity }) => {
  const summary = "Records a frame of events, and answers in kind with its receipt.";
  const config = {
    scope: "events:write",
    alias: "/events",
    summary,
    accepts: [protobufType, "application/json"],
  } as const;
  server.post("/api/v1/events", { config, bodyLimit: 8 * limits.frameBytes }, async (request, reply) => {
    const lease = leaseOf(request);
    const isProtobuf = protobufTypes.includes(mediaTypeOf(request));
    const events = isProtobuf
      ? decodeFrame(bodyOf(request)).map((bytes) => ({ bytes }))
      : candidatesInJson(bodyOf(request), identity.origin);
    const { candidates, retryAfter } = withinRate(access, lease, events);
    if (retryAfter) reply.header("retry-after", retryAfter);
    const receipt = await transport.submit({ agent: lease.agent, leaseId: lease.id, channel: "api" }, candidates);
    if (isProtobuf && !request.headers.accept?.startsWith("application/json"))
      return reply.type(protobufType).send(encodeReceipt(receipt));
    return { checkpoint: receipt.checkpoint, results: receipt.results };
  });

  const aboutLease = "The caller's lease, with what a producer needs to make digests and session pseudonyms.";
  server.get("/api/v1/lease", { config: { scope: "any", summary: aboutLease } }, (request) => {
    const { id, agent, scopes, routes, models, rpm, expiresAt } = leaseOf(request);
    // A lease that only reads gets no key, because the key would let it test guesses at the agent's inputs.
    const digestKey = scopes.some((scope) => !scope.endsWith(":read"))
      ? identity.digestKey(agent).toString("base64")
      : undefined;
    const log = { origin: identity.origin, key: logKeyOf(home) };
    return { id, agent, scopes, routes, models, rpm, expiresAt: new Date(expiresAt).toISOString(), ...log, digestKey };
  });
};
