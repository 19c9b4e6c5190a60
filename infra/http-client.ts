// The one HTTP client for services outside the ledger. Every request follows the proxy variables, and has a time limit
// and a size limit. A redirect is not followed unless the caller asks, since it could lead to a host that nobody named.
import type { IncomingHttpHeaders } from "node:http";
import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { messageOf } from "../proto/errors.js";
import { isObject } from "../proto/fields.js";
import { version } from "./version.js";

export interface HttpRequest {
  /** The default is GET, or POST with a body. */
  readonly method?: string | undefined;
  readonly headers?: Record<string, string | undefined>;
  readonly body?: string | Uint8Array | undefined;
  /** Ends the whole exchange, up to the last byte of the reply. Use `AbortSignal.timeout` for a plain time limit. */
  readonly signal: AbortSignal;
  /** A longer reply is an error. With 0, the reply's body is not read at all. */
  readonly maxReplyBytes: number;
  /** For downloads only. Its headers go to each address, so they must hold no secret. */
  readonly followsRedirects?: boolean;
  /** Called once there is a connection, just before the body is sent. It can throw to stop that. */
  beforeBody?(): void;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

/** An exchange that gave no whole reply. Its message is a short cause, to be put in a sentence. */
export class HttpFailure extends Error {
  override readonly name = "HttpFailure";
  /** `timed_out`, `too_large`, `bad_redirect`, `no_answer`, or the system's code, such as ECONNREFUSED. */
  readonly code: string;

  constructor(code: string, message: string, cause?: unknown) {
    super(message, { cause });
    this.code = code;
  }
}

const maxRedirects = 5;
const longestRetryAfter = 86_400_000;

/** Gives the reply whatever its status, or throws an HttpFailure. It never sends a request twice. */
export async function httpRequest(url: string | URL, request: HttpRequest): Promise<HttpReply> {
  try {
    let address = new URL(url);
    for (let redirects = 0; ; redirects += 1) {
      const reply = await exchange(address, request);
      const { location } = reply.headers;
      if (!request.followsRedirects || ![301, 302, 303, 307, 308].includes(reply.status) || !location) return reply;
      const next = new URL(location, address);
      if (redirects === maxRedirects) throw new HttpFailure("bad_redirect", "it redirects too many times");
      if (next.protocol !== "https:" && next.protocol !== address.protocol)
        throw new HttpFailure("bad_redirect", "it redirects to an address that is not HTTPS");
      address = next;
    }
  } catch (error) {
    if (error instanceof HttpFailure) throw error;
    if (request.signal.aborted) throw new HttpFailure("timed_out", "no answer in time", error);
    const code = isObject(error) && typeof error.code === "string" ? error.code : "no_answer";
    throw new HttpFailure(code, messageOf(error) || code, error);
  }
}

/** How many milliseconds a reply asks us to wait. RFC 9110 allows a number of seconds or a date. */
export function retryAfter(header: string | undefined, now: number): number | undefined {
  const millis = /^\d+$/.test(header ?? "") ? Number(header) * 1000 : Date.parse(header ?? "") - now;
  return Number.isNaN(millis) ? undefined : Math.min(Math.max(millis, 0), longestRetryAfter);
}

let dispatchers: Promise<(url: URL) => Dispatcher> | undefined;

async function exchange(url: URL, request: HttpRequest): Promise<HttpReply> {
  const { signal, maxReplyBytes } = request;
  const bytes = typeof request.body === "string" ? Buffer.from(request.body) : request.body;
  // undici is slow to load, and most commands make no request. Each request gets a connection of its own, because
  // after a reset on a reused one there is no telling whether the service read it.
  dispatchers ??= import("./outbound.js").then(({ outbound }) =>
    outbound({ pipelining: 0, headersTimeout: 0, bodyTimeout: 0 }),
  );
  const dispatcher = (await dispatchers)(url);
  const { statusCode, headers, body } = await dispatcher.request({
    origin: url.origin,
    path: url.pathname + url.search,
    method: request.method ?? (bytes ? "POST" : "GET"),
    headers: {
      "user-agent": `evidence-ledger/${version}`,
      ...request.headers,
      "content-length": bytes && String(bytes.length),
    },
    body: bytes?.length ? pulled(bytes, request) : null,
    signal,
  });
  const chunks: Buffer[] = [];
  let length = 0;
  if (maxReplyBytes === 0) body.on("error", () => {}).destroy();
  for await (const chunk of maxReplyBytes === 0 ? [] : body) {
    length += chunk.length;
    if (length > maxReplyBytes) throw new HttpFailure("too_large", `its reply is over ${maxReplyBytes} bytes`);
    chunks.push(chunk);
  }
  return { status: statusCode, headers, body: Buffer.concat(chunks) };
}

/** undici reads a stream only once it has a connection. */
function pulled(bytes: Uint8Array, { beforeBody }: HttpRequest): Readable {
  function* once(): Generator<Uint8Array> {
    beforeBody?.();
    yield bytes;
  }
  return Readable.from(once());
}
