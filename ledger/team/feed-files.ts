// An edge's copy of its feed, in edge/. It is checked against the pinned key whenever it is read.
import fs from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { readIfPresent, replaceFile, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { toBase64 } from "../../proto/base64.js";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { parsedJson } from "../../proto/json.js";
import type { KeyChain } from "../proofs/key-chain.js";
import { chainIn, emptyFeed, type FeedDigest, formatDigest, openFeed, withRecord } from "./feed.js";

export interface StoredFeed {
  readonly records: Entry[];
  readonly digest: FeedDigest;
  readonly chain: KeyChain;
  /** When the ledger last confirmed these records, by this machine's clock. */
  readonly confirmedAt: number;
}

const confirmedShape = z.object({ version: z.literal(1), statement: z.string(), confirmedAt: z.number() });
const draftsShape = z.object({ version: z.literal(1), drafts: z.array(z.string()) });

const fileOf = (home: Home, name: "records" | "confirmed.json" | "drafts.json"): string => join(home.edge, name);

/** Nothing if the copy is absent, damaged or changed. The edge then fetches the whole feed again. */
export function readFeed(home: Home, pinned: string | undefined): StoredFeed | undefined {
  const confirmed = confirmedShape.safeParse(parsedJson(readIfPresent(fileOf(home, "confirmed.json")))).data;
  if (!confirmed) return undefined;
  try {
    // The signature is checked below. A crash may have left records past those that it counts.
    const { count } = z.object({ count: z.number() }).parse(parsedJson(confirmed.statement.split("\n")[1]));
    const lines = readIfPresent(fileOf(home, "records"))?.toString().split("\n", count) ?? [];
    const records = lines.map((line) => {
      const [index, bytes = ""] = line.split(" ");
      return decodeEntry(Buffer.from(bytes, "base64"), Number(index));
    });
    const [chain, digest] = [chainIn(records, pinned), records.reduce(withRecord, emptyFeed)];
    const isWhole = openFeed(confirmed.statement, chain).digest === formatDigest(digest);
    return isWhole ? { records, digest, chain, confirmedAt: confirmed.confirmedAt } : undefined;
  } catch {
    return undefined;
  }
}

/** Adds records to the copy, or with `whole` replaces it, and then stores the statement that covers them. */
export async function writeFeed(
  home: Home,
  added: { readonly records: readonly Entry[]; readonly whole: boolean },
  confirmed: { statement: string; confirmedAt: number },
): Promise<void> {
  const text = added.records.map(({ index, bytes }) => `${index} ${toBase64(bytes)}\n`).join("");
  if (added.whole) await replaceFile(fileOf(home, "records"), text);
  else if (text) await fs.promises.appendFile(fileOf(home, "records"), text, { flush: true });
  await replaceFile(fileOf(home, "confirmed.json"), JSON.stringify({ version: 1, ...confirmed }));
}

/** The edge's own records that the ledger has not confirmed yet. They are in force on this machine meanwhile. */
export function readDrafts(home: Home): Entry[] {
  const { drafts = [] } = draftsShape.safeParse(parsedJson(readIfPresent(fileOf(home, "drafts.json")))).data ?? {};
  return drafts.map((bytes) => decodeEntry(Buffer.from(bytes, "base64"), -1));
}

export function writeDrafts(home: Home, drafts: readonly Entry[]): void {
  const text = JSON.stringify({ version: 1, drafts: drafts.map(({ bytes }) => toBase64(bytes)) });
  replaceFileSync(fileOf(home, "drafts.json"), text);
}

/** The confirmed records, then the drafts that are not among them. */
export function withDrafts(records: readonly Entry[], drafts: readonly Entry[]): Entry[] {
  const confirmed = new Set(drafts.length > 0 ? records.map(({ event }) => event.id) : []);
  return [...records, ...drafts.filter(({ event }) => !confirmed.has(event.id))];
}
