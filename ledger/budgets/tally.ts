// The spending in a log's first entries. A copy with a MAC is kept in run/, so that a start reads only what came after it.

import { join } from "node:path";
import * as z from "zod/mini";
import { readIfPresent, replaceFile } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { keyedDigest } from "../digests.js";
import type { Log } from "../log/log.js";
import { entryFrom, firstIndexSince } from "../log/scan.js";
import { claimIn } from "./claim.js";
import { count, forgetPast, meteredChannels, noSpending, type Spending, windowStart } from "./spending.js";
import { spendingShape, storedSpending } from "./stored.js";

export const tallyKeyPurpose = "spending v1";

export interface Tally {
  /** The index that counting starts from. */
  readonly from: number;
  /** Every entry before this index is counted. */
  size: number;
  readonly spending: Spending;
}

const storedShape = z.object({
  version: z.literal(2),
  from: z.number(),
  size: z.number(),
  root: z.string(),
  spending: spendingShape,
});

const fileOf = (home: Home): string => join(home.run, "spending");

/** The stored tally if it is sound and of this log, else an empty one. Entries before this month never count. */
export function openTally(home: Home, key: Uint8Array, log: Log, from: number, now: number): Tally {
  const first = Math.max(from, firstIndexSince(log, windowStart("month", now) * 1000));
  const [json = "", mac] = readIfPresent(fileOf(home))?.toString().split("\n") ?? [];
  const stored = mac === keyedDigest(key, json) ? storedShape.safeParse(JSON.parse(json)).data : undefined;
  const fits =
    stored?.from === from &&
    first <= stored.size &&
    stored.size <= log.size &&
    stored.root === rootOf(log, stored.size);
  return fits ? { from, size: stored.size, spending: stored.spending } : { from, size: first, spending: noSpending() };
}

/** Counts the entries up to `end`. */
export function advance(tally: Tally, log: Log, end = log.size): void {
  for (const channels = [...meteredChannels, "ledger" as const]; tally.size < end; tally.size++) {
    const entry = entryFrom(log, tally.size, channels);
    const claimed = entry && claimIn(entry);
    if (claimed) tally.spending.claimed.set(claimed.key, claimed);
    else if (entry && entry.channel !== "ledger")
      count(tally.spending, entry, entry.event, entry.recordedAtMicros / 1000);
  }
}

export async function saveTally(home: Home, key: Uint8Array, log: Log, tally: Tally, now: number): Promise<void> {
  forgetPast(tally.spending, now);
  const { from, size } = tally;
  const json = JSON.stringify({
    version: 2,
    from,
    size,
    root: rootOf(log, size),
    spending: storedSpending(tally.spending),
  });
  await replaceFile(fileOf(home), `${json}\n${keyedDigest(key, json)}\n`);
}

const rootOf = (log: Log, size: number): string => Buffer.from(log.rootAt(size)).toString("base64");
