import type { FastifyPluginAsync } from "fastify";
import type { Control } from "./create-gate.js";

export const controlRoutes: FastifyPluginAsync<{ gate: Control }> = async () => {};
