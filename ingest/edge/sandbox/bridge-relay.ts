import { createServer, type Server } from "node:http";
import { forward } from "./forward.js";

const recording = new Set(["POST /api/v1/events", "POST /api/v1/details", "POST /v1/traces", "GET /api/v1/lease"]);

/** The bridge as a sandbox has it: only the routes by which an SDK records, and only under the run's own lease. */
export function bridgeRelay(bridge: { host: string; port: number }, lease: string): Server {
  return createServer((request, response) => {
    const { method, url, headers } = request;
    if (recording.has(`${method} ${url}`) && headers.authorization === `Bearer ${lease}`)
      return forward(request, response, bridge);
    const message = "inside a sandbox the bridge only takes events, under the lease in LEDGER_LEASE.";
    response.writeHead(403, { "content-type": "application/json" });
    response.end(JSON.stringify({ ok: false, code: "lease_forbidden", message }));
  });
}
