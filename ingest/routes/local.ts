import type { FastifyPluginAsync } from "fastify";
import { bodyOf } from "../../infra/http.js";
import { decodeEvent } from "../../proto/event.js";
import { decodeSubmission } from "../../proto/frame.js";
import { ledgerAgent, parseAgent } from "../../proto/ids.js";
import { limits } from "../../proto/limits.js";
import { encodeReceipt } from "../../proto/receipt.js";
import { type Edge, keepRecord } from "../edge/context.js";

/** The home socket's routes, for the ledger's own commands and for producers that run as its owner. */
export const localRoutes: FastifyPluginAsync<Edge> = async (server, { transport, drain }) => {
  server.post("/submissions", { bodyLimit: 2 * limits.frameBytes }, async (request, reply) => {
    const { events, agent, channel, leaseId, late, person } = decodeSubmission(bodyOf(request));
    const from = { agent, channel, leaseId, late, person: agent === ledgerAgent ? person : undefined };
    if (from.agent !== ledgerAgent) parseAgent(from.agent);
    return reply.type("application/x-protobuf").send(encodeReceipt(await transport.submit(from, events)));
  });

  server.post("/records", async (request) => {
    await keepRecord(transport, decodeEvent(bodyOf(request)));
    return {};
  });

  server.post("/drain", async () => {
    await drain.flush();
    return {};
  });
};
