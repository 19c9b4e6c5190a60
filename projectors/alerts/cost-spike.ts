// Adds up what each agent's model calls cost on each machine, over a moving window.
import { LRUCache } from "lru-cache";
import type { Tuning } from "../../ledger/alerts/catalog.js";
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { causedBy, type Raising } from "./raising.js";

const usual = { dollars: 20, millis: 10 * 60_000 };
/** The window moves in this many steps, so that its memory does not grow with the calls. */
const slots = 20;
/** A transcript that is imported tells of the past, and nobody needs to be told of that now. */
const freshMillis = 3_600_000;

export class CostSpikes {
  readonly #spent = new LRUCache<string, Map<number, number>>({ max: 4096, memoMethod: () => new Map() });

  see(entry: Entry, { atLeast = usual.dollars, within = usual.millis }: Tuning = {}): Raising[] {
    const cost = entry.event.kind === "llm" ? entry.event.llm?.costUsd : undefined;
    const at = timeMicrosOf(entry) / 1000;
    if (!cost || entry.recordedAtMicros / 1000 - at > freshMillis) return [];
    // The gateway and a transcript can report the same calls, so each way in has a sum of its own.
    const key = `${entry.agent} ${entry.machine} ${entry.channel} ${within}`;
    const spent = this.#spent.memo(key);
    const slot = Math.floor((at / within) * slots);
    spent.set(slot, (spent.get(slot) ?? 0) + cost);
    for (const other of spent.keys()) if (Math.abs(other - slot) >= slots) spent.delete(other);
    if ([...spent.values()].reduce((sum, part) => sum + part) < atLeast) return [];
    spent.clear();
    const subject = entry.event.sessionId ?? String(Math.floor(at / freshMillis));
    return [causedBy(entry, "cost-spike", { subject })];
  }
}
