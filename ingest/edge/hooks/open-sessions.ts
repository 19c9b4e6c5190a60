import { LRUCache } from "lru-cache";
import { toBase64 } from "../../../proto/base64.js";
import type { Attestation } from "../../../proto/entry.js";
import { encodeEvent } from "../../../proto/event.js";
import { requireKept } from "../context.js";
import type { Delivered } from "./drafts.js";
import type { HookRun } from "./hook-run.js";
import type { HookHost } from "./host.js";
import { Pairing } from "./pairing.js";
import { evolve, newSession, type Session } from "./session.js";

/** Pairs one hook run. Its events are sent when the `work` given to `record` returns. */
export type Pair = (hookRun: HookRun, terms: Delivered["terms"]) => Pairing;

/** Holds the sessions in use, and lets one piece of work at a time add to each. */
export class OpenSessions {
  readonly #host: Pick<HookHost, "keep" | "recall">;
  readonly #sessions = new LRUCache<string, { session?: Session }>({ max: 256, memoMethod: () => ({}) });
  readonly #queues = new Map<string, Promise<unknown>>();
  readonly #deliveries = new LRUCache<string, true>({ max: 10_000 });

  constructor(host: Pick<HookHost, "keep" | "recall">) {
    this.#host = host;
  }

  /** Runs `work`, then stores the events that it paired. Resolves to whether any of them was new. */
  record(from: Attestation, sessionId: string | undefined, work: (pair: Pair) => unknown): Promise<boolean> {
    const key = `${from.agent} ${sessionId}`;
    const done = (this.#queues.get(key) ?? Promise.resolve()).then(() => this.#record(key, from, sessionId, work));
    const queue: Promise<unknown> = done
      .catch(() => {})
      .then(() => this.#queues.get(key) === queue && this.#queues.delete(key));
    this.#queues.set(key, queue);
    return done;
  }

  async #record(
    key: string,
    from: Attestation,
    sessionId: string | undefined,
    work: (pair: Pair) => unknown,
  ): Promise<boolean> {
    const held = this.#sessions.memo(key);
    const session = held.session ?? this.#recall(from.agent, sessionId);
    // The session in memory now runs ahead of what is stored. Drop it from the cache, so that a failure reloads it.
    held.session = undefined;
    const pairings: Pairing[] = [];
    const deliveries = new Set<string>();
    await work((hookRun, terms) => {
      const delivery = `${hookRun.delivery} ${hookRun.source}`;
      const again = deliveries.has(delivery) || this.#deliveries.get(delivery) === true;
      if (hookRun.delivery) deliveries.add(delivery);
      const pairing = new Pairing(session, { hookRun, terms, again, late: from.late ?? false });
      pairings.push(pairing);
      return pairing;
    });

    const events = pairings
      .flatMap((pairing) => pairing.events)
      .map(({ event, source }) => ({ bytes: encodeEvent(event), sourceDigest: Buffer.from(source, "base64") }));
    const results = events.length > 0 ? await this.#host.keep(from, events) : [];
    requireKept(results);
    if (sessionId) held.session = session;
    for (const delivery of deliveries) this.#deliveries.set(delivery, true);
    return results.some(({ status }) => status !== 200);
  }

  #recall(agent: string, sessionId: string | undefined): Session {
    const session = newSession();
    for (const entry of sessionId ? this.#host.recall(sessionId) : []) {
      if (entry.agent === agent && entry.channel === "hook")
        evolve(session, { event: entry.event, source: toBase64(entry.sourceDigest) });
    }
    return session;
  }
}
