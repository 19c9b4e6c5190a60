import type { ClientUser } from "../../infra/broker/accounts.js";
import type { Event } from "../../proto/event.js";
import { type RecordFold, recordEvent, recordIn } from "./record.js";

type UserRecord = { change: "issued"; client: ClientUser } | { change: "revoked"; user: string };

/** The NATS users in force, by name. Their passwords derive from the home's secret, and are in no record. */
export const brokerUserFold: RecordFold<Map<string, ClientUser>> = {
  types: ["nats_user"],
  initial: () => new Map(),
  evolve(users, entry) {
    // Only `brokerUserEvent` writes this type of record.
    const record = recordIn(entry, "nats_user") as UserRecord;
    if (record.change === "issued") users.set(record.client.user, record.client);
    else users.delete(record.user);
    return users;
  },
};

export function brokerUserEvent(record: UserRecord): Event {
  return recordEvent("nats_user", record);
}
