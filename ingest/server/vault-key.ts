import type { FastifyPluginAsync } from "fastify";
import { bodyOf } from "../../infra/http.js";

/** The routes of the home's socket that hold an unlocked vault's key. It is in memory only, so a restart locks it. */
export const vaultRoutes: FastifyPluginAsync = async (server) => {
  let held: { key?: string; until?: number } = {};

  server.get("/vault/key", () => {
    if (held.until !== undefined && held.until <= Date.now()) held = {};
    return { key: held.key };
  });

  server.post("/vault/key", (request) => {
    held = JSON.parse(bodyOf(request).toString());
    return {};
  });
};
