import * as z from "zod/mini";
import type { Connection } from "../../ingest/edge/remote/connection.js";
import { LedgerError } from "../../proto/errors.js";

const [text, maybe] = [z.string(), z.nullable(z.string())];

/** The fields that the command's table needs. The others pass through to --json. */
const machineShape = z.looseObject({
  id: text,
  person: maybe,
  personId: text,
  name: maybe,
  state: text,
  lastSeenAt: text,
  version: maybe,
  policyDigest: maybe,
  policyCurrent: z.boolean(),
  unsent: z.number(),
  hooks: z.array(z.looseObject({ provider: text, mode: text, state: text })),
  problems: z.array(z.looseObject({ detail: text, remedy: text })),
});

export async function serversFleet(server: Connection, all: boolean | undefined) {
  if (all) throw new LedgerError("usage", "--all works only on the server. Leave it out, or run this there.");
  return (await server.ask("/api/v1/fleet", z.object({ machines: z.array(machineShape) }))).machines;
}
