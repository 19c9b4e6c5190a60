// A freeze stops agents at each gate until it is lifted or runs out.
import * as z from "zod/mini";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { parsedIn, type RecordFold, recordEvent, understood } from "./record.js";

/** Stands for every agent. No agent can have this id. */
export const everyAgent = "*";

const whom = { agent: z.string(), person: z.optional(z.string()), machine: z.optional(z.string()) };
const freezeShape = z.object({
  ...whom,
  /** Milliseconds since 1970. Without `until`, only `unfreeze` ends it. */
  since: z.number(),
  until: z.optional(z.number()),
  reason: z.optional(z.string()),
});
const freezeRecord = z.discriminatedUnion("change", [
  z.object({ change: z.literal("frozen"), freeze: freezeShape }),
  z.object({ change: z.literal("lifted"), ...whom }),
]);

type FreezeRecord = z.infer<typeof freezeRecord>;
export type Freeze = z.infer<typeof freezeShape>;
/** Who is calling, or whom a freeze stops. In a freeze, an absent person or machine stands for any. */
export type Caller = Pick<Freeze, keyof typeof whom>;
export type Freezes = Map<string, Freeze>;

export const freezeFold: RecordFold<Freezes> = {
  types: ["freeze"],
  initial: () => new Map(),
  evolve(freezes, entry) {
    const record = understood(parsedIn(entry, "freeze", freezeRecord), entry);
    if (record.change === "frozen") return freezes.set(freezeKey(record.freeze), record.freeze);
    freezes.delete(freezeKey(record));
    return freezes;
  },
};

/** A freeze replaces an earlier one that has the same key. */
export function freezeKey({ agent, person = "", machine = "" }: Caller): string {
  return `${agent} ${person} ${machine}`;
}

export function freezeEvent(freeze: Freeze): Event {
  return recordEvent("freeze", { change: "frozen", freeze } satisfies FreezeRecord);
}

export function unfreezeEvent({ agent, person, machine }: Caller): Event {
  return recordEvent("freeze", { change: "lifted", agent, person, machine } satisfies FreezeRecord);
}

export function freezesInForce(freezes: Freezes, now: number): Freeze[] {
  return [...freezes.values()].filter(({ until }) => until === undefined || now < until);
}

/** The freeze that stops this caller now, if there is one. */
export function freezeOf(freezes: Freezes, caller: Caller, now: number): Freeze | undefined {
  return freezesInForce(freezes, now).find(
    ({ agent, person = caller.person, machine = caller.machine }) =>
      (agent === caller.agent || agent === everyAgent) && person === caller.person && machine === caller.machine,
  );
}

/** Whom a freeze stops, in words, and the command that lifts it. */
export function describeFrozen({ agent, person, machine }: Caller): { who: string; lift: string } {
  const isAll = agent === everyAgent;
  const who = [isAll ? "every agent" : agent, person && `of ${person}`, machine && `on ${machine}`];
  const flags = [!isAll && `--agent ${agent}`, person && `--person ${person}`, machine && `--machine ${machine}`];
  return { who: who.filter(Boolean).join(" "), lift: ["ledger unfreeze", ...flags].filter(Boolean).join(" ") };
}

/** What to tell whoever a freeze has stopped. */
export function frozenError(freeze: Freeze): LedgerError {
  const { who, lift } = describeFrozen(freeze);
  return new LedgerError("frozen", `${who} is frozen. A person can lift that with "${lift}".`);
}
