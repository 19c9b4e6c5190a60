// The spending in a log's first entries. A copy with a MAC is kept in run/, so that a start reads only what came after it.
import { join } from "node:path";
import { readIfPresent, replaceFile } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { keyedDigest } from "../digests.js";
import type { Log } from "../log/log.js";
import { entryFrom, firstIndexSince } from "../log/scan.js";
import {
  type Amounts,
  type Charge,
  chargeOf,
  forgetPast,
  meteredChannels,
  type Spending,
  spend,
  windowStart,
} from "./spending.js";

export interface Tally {
  /** The index that counting starts from. */
  readonly from: number;
  /** Every entry before this index is counted. */
  size: number;
  readonly spending: Spending;
}

interface Stored {
  readonly version: number;
  readonly from: number;
  readonly size: number;
  readonly root: string;
  readonly spending: [string, Amounts][];
}

const fileOf = (home: Home): string => join(home.run, "spending");

/** The stored tally if it is sound and of this log, else an empty one. Entries before this month never count. */
export function openTally(home: Home, key: Uint8Array, log: Log, from: number, now: number): Tally {
  const first = Math.max(from, firstIndexSince(log, windowStart("month", now) * 1000));
  const [json = "", mac] = readIfPresent(fileOf(home))?.toString().split("\n") ?? [];
  // Only saveTally can have written what the key vouches for.
  const stored = mac === keyedDigest(key, json) ? (JSON.parse(json) as Stored) : undefined;
  const fits =
    stored?.version === 1 &&
    stored.from === from &&
    first <= stored.size &&
    stored.size <= log.size &&
    stored.root === rootOf(log, stored.size);
  return fits
    ? { from, size: stored.size, spending: new Map(stored.spending) }
    : { from, size: first, spending: new Map() };
}

/** Counts the entries up to `end`, and returns their charges. */
export function advance(tally: Tally, log: Log, end = log.size): Charge[] {
  const charges: Charge[] = [];
  for (; tally.size < end; tally.size++) {
    const entry = entryFrom(log, tally.size, meteredChannels);
    const charge = entry && chargeOf(entry.agent, entry.event, entry.recordedAtMicros / 1000);
    if (!charge) continue;
    spend(tally.spending, charge);
    charges.push(charge);
  }
  return charges;
}

export async function saveTally(home: Home, key: Uint8Array, log: Log, tally: Tally, now: number): Promise<void> {
  forgetPast(tally.spending, now);
  const { from, size } = tally;
  const json = JSON.stringify({
    version: 1,
    from,
    size,
    root: rootOf(log, size),
    spending: [...tally.spending],
  } satisfies Stored);
  await replaceFile(fileOf(home), `${json}\n${keyedDigest(key, json)}\n`);
}

const rootOf = (log: Log, size: number): string => Buffer.from(log.rootAt(size)).toString("base64");
