// Reading one stretch of a long log, without decoding the rest.
import { type Channel, channels, decodeEntry, type Entry } from "../../proto/entry.js";
import { evidence } from "../../proto/generated/wire.js";
import type { Log } from "./log.js";

/** The index of the first entry recorded at or after a time, by bisection. */
export function firstIndexSince(log: Log, micros: number): number {
  let [low, high] = [0, log.size];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (log.entry(middle).recordedAtMicros < micros) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** An entry, if it came by one of these channels. */
export function entryFrom(log: Log, index: number, wanted: readonly Channel[]): Entry | undefined {
  const bytes = log.leaf(index);
  const channel = channels[evidence.v1.Entry.decode(bytes).channel - 1];
  return channel && wanted.includes(channel) ? decodeEntry(bytes, index) : undefined;
}
