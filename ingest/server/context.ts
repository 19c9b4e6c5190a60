import type { NatsConnection } from "@nats-io/transport-node";
import type { Config } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import type { Keyring } from "../../ledger/keys/keyring.js";
import { leaseFold } from "../../ledger/state/leases.js";
import { Access } from "../access.js";
import { SpoolDrain } from "../edge/delivery/drain.js";
import { drainEvents } from "../edge/delivery/events.js";
import { Spool } from "../edge/delivery/spool.js";
import { Courier } from "./courier.js";
import { Intake } from "./intake.js";
import { LiveRecords } from "./live-records.js";

/** What every way in shares, inside the ingest service. */
export interface Ingest {
  readonly home: Home;
  readonly config: Config;
  readonly keyring: Keyring;
  readonly intake: Intake;
  readonly access: Access;
  readonly records: LiveRecords;
  readonly drain: SpoolDrain;
}

export function createIngest(home: Home, config: Config, keyring: Keyring, connection: NatsConnection): Ingest {
  const records = new LiveRecords(connection);
  const intake = new Intake(new Courier(connection, records));
  const access = new Access(records.follow(leaseFold));
  const drain = new SpoolDrain(new Spool(home.spool), intake);
  drain.handle("events", (items) => drainEvents(items, intake, access.leases));
  return { home, config, keyring, intake, access, records, drain };
}
