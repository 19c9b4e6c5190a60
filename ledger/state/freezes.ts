// A freeze stops one agent, or every agent, at each gate until it is lifted or runs out.
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { type RecordFold, recordEvent, recordIn } from "./record.js";

/** Stands for every agent. No agent can have this id. */
export const everyAgent = "*";

export interface Freeze {
  readonly agent: string;
  /** Milliseconds since 1970. Without `until`, only `unfreeze` ends it. */
  readonly since: number;
  readonly until?: number | undefined;
  readonly reason?: string | undefined;
}

type FreezeRecord = { change: "frozen"; freeze: Freeze } | { change: "lifted"; agent: string };

export type Freezes = Map<string, Freeze>;

export const freezeFold: RecordFold<Freezes> = {
  types: ["freeze"],
  initial: () => new Map(),
  evolve(freezes, entry) {
    // Only the functions below write this type of record.
    const record = recordIn(entry, "freeze") as FreezeRecord;
    if (record.change === "frozen") return freezes.set(record.freeze.agent, record.freeze);
    freezes.delete(record.agent);
    return freezes;
  },
};

export function freezeEvent(freeze: Freeze): Event {
  return recordEvent("freeze", { change: "frozen", freeze } satisfies FreezeRecord);
}

export function unfreezeEvent(agent: string): Event {
  return recordEvent("freeze", { change: "lifted", agent } satisfies FreezeRecord);
}

export function freezesInForce(freezes: Freezes, now: number): Freeze[] {
  return [...freezes.values()].filter(({ until }) => until === undefined || now < until);
}

/** The freeze that stops this agent now, if there is one. */
export function freezeOf(freezes: Freezes, agent: string, now: number): Freeze | undefined {
  return freezesInForce(freezes, now).find((freeze) => freeze.agent === agent || freeze.agent === everyAgent);
}

/** What to tell whoever a freeze has stopped. */
export function frozenError({ agent }: Freeze): LedgerError {
  const [who, flag] = agent === everyAgent ? ["every agent", ""] : [agent, ` --agent ${agent}`];
  return new LedgerError("frozen", `${who} is frozen. A person can lift that with "ledger unfreeze${flag}".`);
}
