import type { JetStreamManager } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import type { Keyring } from "../keys/keyring.js";
import type { Store } from "./store.js";

/** What a home's ledger service works with, whether it leads or follows. */
export interface NodeParts {
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  readonly store: Store;
  readonly keyring: Keyring;
  /** Ends the process: after a failed write, what is in memory can no longer be trusted. */
  halt(error: unknown): never;
}
