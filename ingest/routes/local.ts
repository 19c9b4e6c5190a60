import type { FastifyPluginAsync } from "fastify";
import { bodyOf } from "../../infra/http.js";
import { decodeSubmission } from "../../proto/frame.js";
import { ledgerAgent, parseAgent } from "../../proto/ids.js";
import { limits } from "../../proto/limits.js";
import { encodeReceipt } from "../../proto/receipt.js";
import type { Ingest } from "../server/context.js";

/** The home socket's routes, for the ledger's own commands and for producers that run as its owner. */
export const localRoutes: FastifyPluginAsync<Ingest> = async (server, { intake, drain }) => {
  server.post("/submissions", { bodyLimit: 2 * limits.frameBytes }, async (request, reply) => {
    const { events, ...from } = decodeSubmission(bodyOf(request));
    if (from.agent !== ledgerAgent) parseAgent(from.agent);
    return reply.type("application/x-protobuf").send(encodeReceipt(await intake.submit(from, events)));
  });

  server.post("/drain", async () => {
    await drain.flush();
    return {};
  });
};
