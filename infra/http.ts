import Fastify, { type FastifyInstance, type FastifyRequest, type FastifyServerFactory } from "fastify";
import { hasCode, LedgerError } from "../proto/errors.js";
import { limits } from "../proto/limits.js";
import { report } from "./report.js";

declare module "fastify" {
  interface FastifyContextConfig {
    /** A short name by which a lease's routes may allow this one, such as `/hooks`. */
    alias?: string;
    /** For /openapi.json: what the route does, and the media types that it takes. */
    summary?: string;
    accepts?: readonly string[];
    /** The protocol's own names for our error codes. */
    errorCodes?: Readonly<Record<string, string>>;
  }
}

/** A server whose handlers get their bodies as bytes, and whose errors are `{ ok, code, message }`. */
export function createHttpServer(serverFactory?: FastifyServerFactory): FastifyInstance {
  const server = Fastify({
    serverFactory,
    bodyLimit: limits.frameBytes,
    forceCloseConnections: true,
    routerOptions: { maxParamLength: 512 },
    // No route has a JSON schema, and Fastify's own compilers would cost each process 4 MB.
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
  });
  server.removeAllContentTypeParsers();
  server.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));
  server.setNotFoundHandler(() => {
    throw new LedgerError("not_found", "there is no such route. See /openapi.json.");
  });
  server.setErrorHandler((thrown, request, reply) => {
    const error = asLedgerError(thrown, request);
    if (error.code === "internal")
      report("error", "a request failed", { route: request.routeOptions.url ?? "", cause: error.message });
    if (error.status === 429 || error.status === 503) reply.header("retry-after", error.retryAfterSeconds ?? 1);
    if (error.status === 401) reply.header("www-authenticate", "Bearer");
    const code = request.routeOptions.config.errorCodes?.[error.code] ?? error.code;
    return reply.code(error.status).type("application/json").send({ ok: false, code, message: error.message });
  });
  return server;
}

function noSchemas(): never {
  throw new Error("a route has a JSON schema, and this server compiles none. Parse the request in its handler.");
}

export function bodyOf(request: FastifyRequest): Buffer {
  return Buffer.isBuffer(request.body) ? request.body : Buffer.alloc(0);
}

/** The request's media type, in lower case and without parameters. */
export function mediaTypeOf(request: FastifyRequest): string {
  return request.headers["content-type"]?.split(";")[0]?.trim().toLowerCase() ?? "";
}

function asLedgerError(error: unknown, request: FastifyRequest): LedgerError {
  if (hasCode(error, "FST_ERR_CTP_BODY_TOO_LARGE")) {
    return new LedgerError(
      "too_large",
      `the body is over the limit of ${request.routeOptions.bodyLimit} bytes. Send less at once.`,
    );
  }
  if (hasCode(error, "FST_ERR_CTP_INVALID_MEDIA_TYPE")) {
    return new LedgerError("media_type_unsupported", "the content-type is not valid. See /openapi.json.");
  }
  if (hasCode(error, "FST_ERR_CTP_INVALID_CONTENT_LENGTH", "ECONNRESET")) {
    return new LedgerError("usage", "the body is not as long as its content-length. Send it again.");
  }
  return LedgerError.of(error);
}
