import Fastify, { type FastifyInstance, type FastifySchema, type RouteOptions } from "fastify";
import { version } from "../../infra/version.js";

const errorSchema = {
  $id: "Error",
  type: "object",
  required: ["ok", "code", "message"],
  properties: { ok: { const: false }, code: { type: "string" }, message: { type: "string" } },
};

/** Serves /openapi.json, built from the routes that are registered after this call, so it cannot drift from them. */
export function describeRoutes(server: FastifyInstance): void {
  const routes: RouteOptions[] = [];
  server.addHook("onRoute", (route) => {
    if (route.method !== "HEAD" && route.config?.summary) routes.push({ ...route });
  });
  let document: Promise<object> | undefined;
  server.get("/openapi.json", { config: { scope: "any", summary: "This description." } }, () => {
    document ??= documentOf(routes);
    return document;
  });
}

/**
 * A running server takes no more plugins, and few users ask for the document. So the plugin is loaded on the first
 * request, into a second server that has the same routes and never listens.
 */
async function documentOf(routes: readonly RouteOptions[]): Promise<object> {
  const { default: swagger } = await import("@fastify/swagger");
  const copy = Fastify({ exposeHeadRoutes: false }).addSchema(errorSchema);
  // These schemas only describe the routes, so nothing is compiled from them.
  copy.setValidatorCompiler(() => () => true).setSerializerCompiler(() => String);
  await copy.register(swagger, {
    convertConstToEnum: false,
    refResolver: { buildLocalReference: ({ $id }) => String($id) },
    openapi: {
      openapi: "3.1.0",
      info: { title: "Evidence Ledger bridge", version },
      components: {
        securitySchemes: {
          lease: { type: "http", scheme: "bearer", description: 'A token from "ledger lease issue".' },
        },
      },
    },
  });
  for (const { method, url, config } of routes)
    copy.route({ method, url: url.replace(/\*$/, ":path"), schema: schemaOf(config), handler: () => {} });
  await copy.ready();
  return copy.swagger();
}

function schemaOf({ summary = "", accepts, scope = "evidence:read" }: RouteOptions["config"] = {}): FastifySchema {
  return {
    summary,
    security: scope === "none" ? [] : [{ lease: scope === "any" ? [] : [scope] }],
    ...(accepts && { body: { content: Object.fromEntries(accepts.map((type) => [type, { schema: {} }])) } }),
    response: {
      "2xx": { description: "Done. docs/reference/api.md gives the body.", type: "null" },
      default: { description: "Refused.", $ref: "Error" },
    },
  };
}
