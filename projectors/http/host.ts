import type { FastifyRequest } from "fastify";
import type { Home } from "../../infra/home.js";
import type { Lease } from "../../ledger/state/leases.js";
import type { Event } from "../../proto/event.js";
import type { ReadLog } from "./reads.js";

/** What the read routes need of the bridge that serves them. */
export interface ReadHost {
  readonly home: Home;
  /** The lease that admitted a request. */
  leaseOf(request: FastifyRequest): Lease;
  readonly reads: ReadLog;
  /** Logs one of the ledger's own records, and rejects unless it has a receipt. */
  record(event: Event, by?: { person?: string | undefined }): Promise<void>;
}
