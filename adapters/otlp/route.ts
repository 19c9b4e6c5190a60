import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { FastifyPluginAsync, FastifyRequest } from "fastify";
import { bodyOf, mediaTypeOf } from "../../infra/http.js";
import { leaseOf, withinRate } from "../../ingest/bridge.js";
import type { Edge } from "../../ingest/edge/context.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { isLogged, type Refused } from "../../proto/receipt.js";
import { Children } from "./children.js";
import { decodeTraceRequest, encodeTraceResponse, type TraceResponse } from "./protobuf.js";
import { reduceSpans } from "./reduce.js";
import { type Span, spansOf } from "./spans.js";

const protobufType = "application/x-protobuf";
const accepts = [protobufType, "application/json"];
const maxBytes = 32 * 1024 * 1024;

/** OTLP/HTTP for traces. It answers 200 only once each span has a receipt or a final refusal. */
export const otlpRoutes: FastifyPluginAsync<Edge> = async (server, { transport, access, identity }) => {
  const children = new Children();
  const summary = "Records the GenAI spans of an OTLP trace export as actions.";
  const config = { scope: "events:write", alias: "/events", summary, accepts } as const;
  server.post("/v1/traces", { config, bodyLimit: maxBytes }, async (request, reply) => {
    const lease = leaseOf(request);
    const { agent } = lease;
    const context = { agent, children, origin: identity.origin, digestKey: identity.digestKey(agent) };
    const reduced = reduceSpans(await spansIn(request), context);
    const all = reduced.flatMap(({ candidates }) => candidates);
    const { candidates, retryAfter } = withinRate(access, lease, all);
    const { results } = await transport.submit({ agent, leaseId: lease.id, channel: "otlp" }, candidates);
    if (retryAfter) {
      const message = "the batch is over the lease's rate. Send it again; a repeat is harmless.";
      throw new LedgerError("rate_limited", message, { retryAfterSeconds: retryAfter });
    }

    let next = 0;
    const refusals = reduced.flatMap(({ candidates: { length } }) => {
      next += length;
      return results.slice(next - length, next).find((result): result is Refused => !isLogged(result)) ?? [];
    });
    const [first] = refusals;
    const answer: TraceResponse = first
      ? { partialSuccess: { rejectedSpans: refusals.length, errorMessage: `${first.code}: ${first.message}` } }
      : {};
    return mediaTypeOf(request) === protobufType ? reply.type(protobufType).send(encodeTraceResponse(answer)) : answer;
  });

  // An exporter that has one address for all three signals takes a 404 for a fault, and some print it at length.
  for (const signal of ["logs", "metrics"]) {
    const ignoring = { ...config, summary: `Accepts OTLP ${signal}, and keeps nothing of them.` };
    server.post(`/v1/${signal}`, { config: ignoring, bodyLimit: maxBytes }, (request, reply) =>
      mediaTypeOf(request) === protobufType ? reply.type(protobufType).send(Buffer.alloc(0)) : {},
    );
  }
};

async function spansIn(request: FastifyRequest): Promise<Span[]> {
  const type = mediaTypeOf(request);
  if (!accepts.includes(type))
    throw new LedgerError("media_type_unsupported", `OTLP is ${accepts.join(" or ")}. Set the content-type.`);
  const body = await unzipped(request);
  const message = type === protobufType ? decodeTraceRequest(body) : parseJson(body);
  // JSON leaves an empty list out.
  const spans = isObject(message) && Object.keys(message).length === 0 ? [] : spansOf(message);
  if (spans) return spans;
  throw new LedgerError("frame_malformed", "this is not an OTLP trace request. It needs resourceSpans.");
}

async function unzipped(request: FastifyRequest): Promise<Buffer> {
  const encoding = request.headers["content-encoding"]?.trim().toLowerCase() || "identity";
  if (encoding === "identity") return bodyOf(request);
  if (encoding !== "gzip") throw new LedgerError("media_type_unsupported", "only gzip is read. Use it, or none.");
  return promisify(gunzip)(bodyOf(request), { maxOutputLength: maxBytes }).catch((error: unknown) => {
    throw hasCode(error, "ERR_BUFFER_TOO_LARGE")
      ? new LedgerError("too_large", `the body unzips to over ${maxBytes} bytes. Send smaller batches.`)
      : new LedgerError("frame_malformed", "the body is not valid gzip. Check the content-encoding.");
  });
}

function parseJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString().trim());
  } catch {
    throw new LedgerError("json_invalid", "this is not valid JSON. Check the exporter's protocol.");
  }
}
