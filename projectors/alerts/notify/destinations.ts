// notify/ in the server's home: where notifications go, and how that is going. A URL is often a secret, so it is only here.
import { randomBytes } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { listIfPresent, readIfPresent, replaceFileSync } from "../../../infra/files.js";
import { type Home, newerFormat } from "../../../infra/home.js";
import { severities } from "../../../ledger/alerts/alert.js";
import { LedgerError } from "../../../proto/errors.js";
import { parsedJson } from "../../../proto/json.js";

export const destinationTypes = ["webhook", "slack"] as const;
export const topics = ["alerts", "approvals"] as const;
export type Topic = (typeof topics)[number];
/** The type of the record that says that a destination was added or removed. */
export const destinationRecord = "notify";

const maxDestinations = 32;

const destinationShape = z.object({
  version: z.number(),
  id: z.string().check(z.regex(/^ntf_[0-9a-f]{12}$/)),
  type: z.enum(destinationTypes),
  url: z.url(),
  /** What a webhook's messages are signed with. */
  secret: z.string(),
  minSeverity: z.enum(severities),
  topics: z.array(z.enum(topics)),
  withDetails: z.boolean(),
  /** It is told of this log's entries from this index on. */
  origin: z.string(),
  fromIndex: z.number(),
});
export type Destination = z.infer<typeof destinationShape>;

const progressShape = z.object({
  origin: z.optional(z.string()),
  /** By topic, the index after the last entry that was delivered. */
  nextIndex: z.partialRecord(z.enum(topics), z.number()),
  deliveredAt: z.optional(z.string()),
  failing: z.optional(z.object({ since: z.string(), problem: z.string() })),
});
export type Progress = z.infer<typeof progressShape>;

/** A destination as anyone who may read the log can see it. */
export interface DestinationView extends Pick<Destination, "id" | "type" | "minSeverity" | "topics" | "withDetails"> {
  readonly state: "ok" | "failing";
  readonly deliveredAt: string | null;
  readonly failingSince: string | null;
  readonly problem: string | null;
}

const fileOf = (home: Home, id: string): string => join(home.notify, `${id}.json`);
const progressFileOf = (home: Home, id: string): string => join(home.notify, `${id}.progress`);

export function destinationIds(home: Home): string[] {
  return listIfPresent(home.notify).flatMap((name) => /^(ntf_[0-9a-f]{12})\.json$/.exec(name)?.[1] ?? []);
}

export function readDestination(home: Home, id: string): Destination {
  const path = fileOf(home, id);
  const destination = destinationShape.safeParse(parsedJson(readIfPresent(path) ?? Buffer.alloc(0))).data;
  if (!destination)
    throw new LedgerError("home_invalid", `its file is damaged. Run "ledger notify remove ${id}", and add it again.`);
  if (destination.version > 1) throw newerFormat(path, destination.version);
  return destination;
}

export function addDestination(home: Home, terms: Omit<Destination, "version" | "id" | "secret">): Destination {
  if (destinationIds(home).length >= maxDestinations)
    throw new LedgerError("usage", `there are ${maxDestinations} destinations already. Remove one first.`);
  const id = `ntf_${randomBytes(6).toString("hex")}`;
  const destination = { version: 1, id, secret: `whsec_${randomBytes(32).toString("base64")}`, ...terms };
  mkdirSync(home.notify, { recursive: true, mode: 0o700 });
  replaceFileSync(fileOf(home, id), `${JSON.stringify(destination, null, 2)}\n`);
  return destination;
}

export function removeDestination(home: Home, id: string): void {
  for (const path of [fileOf(home, id), progressFileOf(home, id)]) rmSync(path, { force: true });
}

export function readProgress(home: Home, id: string): Progress {
  const file = readIfPresent(progressFileOf(home, id));
  return (file && progressShape.safeParse(parsedJson(file)).data) ?? { nextIndex: {} };
}

export function writeProgress(home: Home, id: string, progress: Progress): void {
  if (readIfPresent(fileOf(home, id))) replaceFileSync(progressFileOf(home, id), JSON.stringify(progress));
}

export function describeDestinations(home: Home): DestinationView[] {
  return destinationIds(home).map((id) => {
    const { deliveredAt = null, failing } = readProgress(home, id);
    const status = { deliveredAt, failingSince: failing?.since ?? null, problem: failing?.problem ?? null };
    try {
      const { type, minSeverity, topics, withDetails } = readDestination(home, id);
      return { id, type, minSeverity, topics, withDetails, state: failing ? "failing" : "ok", ...status };
    } catch (error) {
      const unknown = {
        id,
        type: "webhook",
        minSeverity: "low",
        topics: [],
        withDetails: false,
      } satisfies Partial<DestinationView>;
      return { ...unknown, state: "failing", ...status, problem: LedgerError.of(error).message };
    }
  });
}
