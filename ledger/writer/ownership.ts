// An action or a session belongs to whoever logged its first entry. A joined machine may add only to its own.
import { LRUCache } from "lru-cache";
import type { Event } from "../../proto/event.js";
import { clientSessionCause, runSessionCause } from "../coverage/client-sessions.js";
import type { Store } from "./store.js";

type Named = readonly [type: "action" | "session", id: string | undefined];

export class Ownership {
  readonly #store: Store;
  /** The machine of each recent id, or "" for an id that no machine owns. */
  readonly #owners = new LRUCache<string, string>({ max: 16_384 });

  constructor(store: Store) {
    this.#store = store;
  }

  /** The first action or session that an event names and that is not this machine's. */
  foreignIn(event: Event, machine: string): string | undefined {
    const named: Named[] = [
      ["action", event.actionId],
      ["action", event.parentActionId],
      ["session", event.sessionId],
      // Such a note ties another session to this one.
      ["session", [clientSessionCause, runSessionCause].includes(event.cause ?? "") ? event.name : undefined],
    ];
    const found = named.find(([type, id]) => id !== undefined && (this.#ownerOf(type, id) ?? machine) !== machine);
    return found && `the ${found[0]} ${found[1]}`;
  }

  #ownerOf(type: Named[0], id: string): string | undefined {
    const known = this.#owners.get(`${type} ${id}`);
    if (known !== undefined) return known;
    for (const index of this.#store.index.candidates(type, id)) {
      const { event, machine = "" } = this.#store.log.entry(index);
      if (event[`${type}Id`] !== id) continue;
      this.#owners.set(`${type} ${id}`, machine);
      return machine;
    }
    return undefined;
  }
}
