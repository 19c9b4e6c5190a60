import { hash } from "node:crypto";
import type { Entry } from "../../proto/entry.js";
import { ledgerAgent } from "../../proto/ids.js";
import type { Log } from "../log/log.js";

/**
 * One entry for each of the `count` lowest-ranked actions among the log's first `size` entries. An action's rank is
 * the SHA-256 of the root at that size, its agent, a zero byte and its id, so anyone with the log draws the same.
 */
export function drawActions(log: Log, size: number, count: number, matches: (entry: Entry) => boolean): number[] {
  const root = log.rootAt(size);
  let drawn = new Map<string, number>();
  const lowest = (): [string, number][] =>
    [...drawn].sort(([left], [right]) => (left < right ? -1 : 1)).slice(0, count);
  for (const entry of log.entries(0, size)) {
    const { agent, event } = entry;
    if (event.actionId === undefined || event.phase === "note" || agent === ledgerAgent || !matches(entry)) continue;
    drawn.set(hash("sha256", Buffer.concat([root, Buffer.from(`${agent}\0${event.actionId}`)])), entry.index);
    if (drawn.size > 2 * count + 1024) drawn = new Map(lowest());
  }
  return lowest().map(([, index]) => index);
}
