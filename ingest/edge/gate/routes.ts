import type { FastifyPluginAsync } from "fastify";
import type { Control } from "./create-gate.js";

/** For the home's socket only: what a pending approval would let through. */
export const controlRoutes: FastifyPluginAsync<{ gate: Control }> = async (server, { gate }) => {
  server.get<{ Params: { id: string } }>("/approvals/:id", async ({ params }) => ({
    preview: gate.previewOf(params.id),
  }));
};
