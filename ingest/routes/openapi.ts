import type { FastifyInstance, RouteOptions } from "fastify";
import { version } from "../../infra/version.js";

/** Serves /openapi.json, built from the routes that are registered after this call, so it cannot drift from them. */
export function describeRoutes(server: FastifyInstance): void {
  const paths: Record<string, Record<string, object>> = {};
  server.addHook("onRoute", (route) => {
    if (route.method === "HEAD" || !route.config?.summary) return;
    const path = route.url.replace(/:(\w+)/g, "{$1}").replace(/\*$/, "{path}");
    paths[path] = { ...paths[path], [String(route.method).toLowerCase()]: operationOf(route, path) };
  });
  server.get("/openapi.json", { config: { scope: "any", summary: "This description." } }, () => ({
    openapi: "3.1.0",
    info: { title: "Evidence Ledger bridge", version },
    paths,
    components: {
      securitySchemes: { lease: { type: "http", scheme: "bearer", description: 'A token from "ledger lease issue".' } },
      schemas: {
        Error: {
          type: "object",
          required: ["ok", "code", "message"],
          properties: { ok: { const: false }, code: { type: "string" }, message: { type: "string" } },
        },
      },
    },
  }));
}

function operationOf({ config }: RouteOptions, path: string): object {
  const { summary, accepts, scope = "evidence:read" } = config ?? {};
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name);
  return {
    summary,
    security: scope === "none" ? [] : [{ lease: scope === "any" ? [] : [scope] }],
    parameters: names.map((name) => ({ name, in: "path", required: true, schema: { type: "string" } })),
    requestBody: accepts && { required: true, content: Object.fromEntries(accepts.map((type) => [type, {}])) },
    responses: {
      "2XX": { description: "Done. docs/reference/api.md gives the body." },
      default: {
        description: "Refused.",
        content: { "application/json": { schema: { $ref: "#/components/schemas/Error" } } },
      },
    },
  };
}
