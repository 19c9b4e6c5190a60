import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { decoded } from "./encoding.js";
import type { HeldBody } from "./held-body.js";
import { type Target, upstreamHeaders } from "./target.js";
import type { Upstream } from "./upstreams.js";

/** A body up to this size is sent in one write, which is quicker than a stream. */
const oneWriteBytes = 1024 * 1024;

/** A client's request as it goes to the upstream: with the vendor's key, and signed if the vendor needs that. */
export async function outgoingRequest(
  { method = "GET", headers }: IncomingMessage,
  target: Target,
  upstream: Upstream,
  body: HeldBody,
): Promise<Dispatcher.DispatchOptions> {
  const { vendor, path, query } = target;
  const head = {
    origin: upstream.origin,
    path: vendor.upstreamPath(upstream.path, path + query, upstream.isExact),
    method,
    headers: upstreamHeaders(target, headers, upstream),
  };
  if (vendor.sign) head.headers = await vendor.sign({ ...head, bodyHash: () => hashOf(body) }, upstream);
  const { place } = body;
  if (!("descriptor" in place) && body.length <= oneWriteBytes)
    return Object.assign(head, { body: place.length > 1 ? Buffer.concat(place) : (place[0] ?? null) });
  head.headers["content-length"] = String(body.length);
  return { ...head, body: Readable.from(body.read(), { objectMode: false }) };
}

async function hashOf(body: HeldBody): Promise<string> {
  const hash = createHash("sha256");
  for await (const step of decoded(body.read(), undefined)) hash.update(step);
  return hash.digest("hex");
}
