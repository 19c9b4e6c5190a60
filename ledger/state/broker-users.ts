import * as z from "zod/mini";
import type { ClientUser } from "../../infra/broker/accounts.js";
import type { Event } from "../../proto/event.js";
import { parsedIn, type RecordFold, recordEvent } from "./record.js";

const client: z.ZodMiniType<ClientUser> = z.union([
  z.object({ user: z.string(), role: z.literal("subscriber") }),
  z.object({ user: z.string(), role: z.literal("publisher"), agent: z.string() }),
]);
const userRecord = z.discriminatedUnion("change", [
  z.object({ change: z.literal("issued"), client }),
  z.object({ change: z.literal("revoked"), user: z.string() }),
]);

type UserRecord = z.infer<typeof userRecord>;

/** The NATS users in force, by name. Their passwords derive from the home's secret, and are in no record. */
export const brokerUserFold: RecordFold<Map<string, ClientUser>> = {
  types: ["nats_user"],
  initial: () => new Map(),
  evolve(users, entry) {
    const record = parsedIn(entry, "nats_user", userRecord);
    if (record?.change === "issued") users.set(record.client.user, record.client);
    else if (record) users.delete(record.user);
    return users;
  },
};

export function brokerUserEvent(record: UserRecord): Event {
  return recordEvent("nats_user", record);
}
