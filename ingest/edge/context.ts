import type { Config } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import type { Identity } from "../../ledger/identity.js";
import { leaseFold } from "../../ledger/state/leases.js";
import type { LedgerState } from "../../ledger/state/ledger-state.js";
import { ledgerAttestation } from "../../ledger/state/record.js";
import { LedgerError } from "../../proto/errors.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import { Access } from "../access.js";
import type { SpoolDrain } from "./delivery/drain.js";
import { homeDrain } from "./delivery/home-drain.js";
import type { Kept, Transport } from "./delivery/transport.js";

/** What every part of an edge shares. It reaches its ledger through `transport` and `state` alone. */
export interface Edge {
  readonly home: Home;
  readonly config: Config;
  readonly identity: Identity;
  readonly transport: Transport;
  readonly state: LedgerState;
  readonly access: Access;
  readonly drain: SpoolDrain;
}

export function createEdge(parts: Omit<Edge, "access" | "drain">): Edge {
  const { home, identity, transport, state } = parts;
  const access = new Access(state.follow(leaseFold), identity.machine);
  return { ...parts, access, drain: homeDrain(home, identity.origin, transport, access.leases) };
}

/** Throws the first refusal among the results. */
export function requireKept(results: readonly Kept[]): void {
  for (const result of results) if ("code" in result) throw LedgerError.from(result.code, result.message);
}

/** Puts one of the edge's own records, such as a lease, in force and on its way to the log. */
export async function keepRecord(transport: Pick<Transport, "keep">, event: Event): Promise<void> {
  requireKept(await transport.keep(ledgerAttestation, [{ bytes: encodeEvent(event) }]));
}
