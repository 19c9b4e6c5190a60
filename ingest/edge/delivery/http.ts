// A ledger on another machine, or of another user, reached through its bridge with a lease.
import http from "node:http";
import { errorIn } from "../../../infra/socket.js";
import { LedgerError } from "../../../proto/errors.js";
import { isObject } from "../../../proto/fields.js";
import { encodeFrame } from "../../../proto/frame.js";
import { decodeReceipt } from "../../../proto/receipt.js";
import type { SendFrame } from "./socket.js";

const tickMillis = 100;

export interface Bridge {
  readonly url: string;
  readonly lease: string;
  readonly timeoutMillis?: number | undefined;
}

/** What a producer needs to make digests and session pseudonyms. A lease that only reads gets no key. */
export interface Identity {
  readonly agent: string;
  readonly origin: string;
  readonly digestKey: Uint8Array | undefined;
  /** The log's verifier key, and what the lease allows. */
  readonly key?: string | undefined;
  readonly scopes?: string[] | undefined;
}

/** The lease names the agent and the route sets the channel, so a submission's own attestation is not sent. */
export function httpTransport(bridge: Bridge): SendFrame {
  return async ({ events }) =>
    decodeReceipt(await callBridge(bridge, "/api/v1/events", encodeFrame(events.map(({ bytes }) => bytes))));
}

export async function askIdentity(bridge: Bridge): Promise<Identity> {
  const body = await callBridge(bridge, "/api/v1/lease");
  let reply: unknown;
  try {
    reply = JSON.parse(body.toString());
  } catch {
    throw errorIn(body);
  }
  const { agent, origin, digestKey, key, scopes } = isObject(reply) ? reply : ({} as Record<string, unknown>);
  if (typeof agent !== "string" || typeof origin !== "string") throw errorIn(Buffer.alloc(0));
  const about = {
    key: typeof key === "string" ? key : undefined,
    scopes: Array.isArray(scopes) ? scopes.map(String) : [],
  };
  return {
    ...about,
    agent,
    origin,
    digestKey: typeof digestKey === "string" ? Buffer.from(digestKey, "base64") : undefined,
  };
}

/** Makes one request and returns its body. It avoids `fetch`, which the agent may have wrapped. */
export async function callBridge(
  bridge: Bridge,
  path: string,
  body?: Uint8Array,
  type = "application/x-protobuf",
): Promise<Buffer> {
  const { request } = /^https:/i.test(bridge.url) ? await import("node:https") : http;
  const headers = {
    authorization: `Bearer ${bridge.lease.trim()}`,
    ...(body && { "content-type": type }),
  };
  const { status, reply } = await new Promise<{ status: number; reply: Buffer }>((resolve, reject) => {
    const url = bridge.url.replace(/\/+$/, "") + path;
    const outgoing = request(url, { method: body ? "POST" : "GET", headers }, (incoming) => {
      const chunks: Buffer[] = [];
      incoming.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", reject);
      incoming.on("end", () => resolve({ status: incoming.statusCode ?? 500, reply: Buffer.concat(chunks) }));
    });
    // Time is counted in ticks, so that an agent which blocks its event loop does not seem to have a dead ledger.
    let left = bridge.timeoutMillis ?? 30_000;
    const ticking = setInterval(() => {
      left -= tickMillis;
      if (left <= 0) outgoing.destroy(new Error("timed out"));
    }, tickMillis).unref();
    outgoing.on("close", () => clearInterval(ticking));
    outgoing.on("error", reject).end(body);
  }).catch((cause: Error) => {
    const message = `the ledger at ${bridge.url} did not answer (${cause.message}). Check that address.`;
    throw new LedgerError("ledger_unavailable", message, { cause });
  });
  if (status < 300) return reply;
  const error = errorIn(reply);
  // A 404 probably means a wrong URL. Report it as a temporary failure, so that the producer keeps its events.
  throw error.code === "not_found" ? errorIn(Buffer.alloc(0)) : error;
}
