import { join } from "node:path";
import { z } from "zod";
import { readIfPresent, replaceFileSync } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { openEvidence } from "../../../ledger/evidence.js";
import type { Log } from "../../../ledger/log/log.js";
import { toBase64 } from "../../../proto/base64.js";
import { decodeEntry } from "../../../proto/entry.js";
import type { Event } from "../../../proto/event.js";
import { jsonIn } from "../vendor-http.js";

export const actionPrefix = "int";

export function isKnownOutcome({ phase }: Event): boolean {
  return phase === "completed" || phase === "failed" || phase === "denied";
}

/** How far the last search got, and what was open there: agents by action id. It only saves time. */
const bookmarkSchema = z.object({
  version: z.literal(1),
  size: z.int().min(0),
  root: z.string(),
  open: z.record(z.string(), z.string()),
});

/** Searches the log for intents with a request and no known outcome. */
export function findUnsettled(home: Home): { agent: string; actionId: string }[] {
  const { log } = openEvidence(home);
  const path = join(home.run, "intents.json");
  const bookmark = readBookmark(path, log);
  const open = new Map(Object.entries(bookmark?.open ?? {}));
  const prefix = Buffer.from(`${actionPrefix}_`);
  for (let index = bookmark?.size ?? 0; index < log.size; index += 1) {
    const leaf = log.leaf(index);
    if (!Buffer.from(leaf.buffer, leaf.byteOffset, leaf.length).includes(prefix)) continue;
    const { agent, channel, event } = decodeEntry(leaf, index);
    if (channel !== "intent" || event.kind !== "intent" || !event.actionId) continue;
    if (event.phase === "requested") open.set(event.actionId, agent);
    else if (isKnownOutcome(event)) open.delete(event.actionId);
  }
  const reached = { version: 1, size: log.size, root: toBase64(log.root()), open: Object.fromEntries(open) };
  replaceFileSync(path, JSON.stringify(reached));
  return [...open].map(([actionId, agent]) => ({ agent, actionId }));
}

function readBookmark(path: string, log: Log): z.infer<typeof bookmarkSchema> | undefined {
  const { data } = bookmarkSchema.safeParse(jsonIn(readIfPresent(path)?.toString() ?? ""));
  return data && data.size <= log.size && data.root === toBase64(log.rootAt(data.size)) ? data : undefined;
}
