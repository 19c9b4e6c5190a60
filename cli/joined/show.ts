// What `show` reads on a joined machine, for a person who has signed in. Entries are proved here, and details are
// checked against their digests.
import * as z from "zod/mini";
import type { Home } from "../../infra/home.js";
import type { Connection } from "../../ingest/edge/remote/connection.js";
import { ServerReader } from "../../ingest/edge/remote/reading.js";
import { judgeProved } from "../../ledger/bundle/proved-session.js";
import { detailsPartOf } from "../../ledger/details/format.js";
import type { OpenPart } from "../../ledger/details/steps.js";
import { native } from "../../ledger/keys/native.js";
import { contentHolds } from "../../ledger/vault/digest.js";
import { entriesAtOnce } from "../../projectors/http/watch/replies.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { ShowSource } from "../commands/show-source.js";
import { readingServer } from "../signed-in.js";
import { subjectStarting } from "../subject.js";
import { settle } from "./settle.js";

const replyShape = z.union([
  z.object({ state: z.literal("present"), salt: z.string(), data: z.string() }),
  z.object({ state: z.enum(["locked", "erased", "missing", "tampered"]) }),
]);
const entriesShape = z.object({ entries: z.array(z.object({ index: z.number(), details: z.optional(replyShape) })) });

export async function serverSource(home: Home): Promise<ShowSource> {
  const { server, who } = readingServer(home);
  if (!who.scopes.includes("details:read"))
    throw new LedgerError("lease_forbidden", "your sign-in may not read sessions. Ask an admin for the role auditor.");
  await settle(home);
  const reader = new ServerReader(home);
  const action = async (id: string): Promise<Entry[]> =>
    (await reader.entries({ action: id })).entries.filter(({ event }) => event.actionId === id);
  return {
    action,
    async find(given) {
      if (given === "") return undefined;
      const { sessionId = given, entries } = await reader.entries({ session: given });
      if (entries.length > 0) return { type: "session", id: sessionId };
      if ((await action(given)).length > 0) return { type: "action", id: given };
      return subjectStarting(home, given, ["session", "action"]);
    },
    session: async (id) => judgeProved(id, (await reader.entries({ session: id })).entries),
    parts: (entries) => partsFrom(server, entries),
  };
}

async function partsFrom(server: Connection, entries: readonly Entry[]): Promise<OpenPart> {
  const indexes = entries.filter(({ event }) => detailsPartOf(event)).map(({ index }) => index);
  const replies = new Map<number, z.infer<typeof replyShape> | undefined>();
  for (let start = 0; start < indexes.length; start += entriesAtOnce) {
    const answer = await server.ask(`/watch/entries?at=${indexes.slice(start, start + entriesAtOnce)}`, entriesShape);
    for (const { index, details } of answer.entries) replies.set(index, details);
  }
  return ({ index }, content) => {
    const reply = replies.get(index) ?? { state: "undisclosed" };
    if (reply.state !== "present") return reply;
    const bytes = Buffer.from(reply.data, "base64");
    const holds = contentHolds(native, content, Buffer.from(reply.salt, "base64"), bytes);
    return holds ? { state: "present", bytes } : { state: "tampered" };
  };
}
