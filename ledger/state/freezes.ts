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
  /** The rule, if an alert made this freeze. Such a freeze applies only on the machine that raised the alert. */
  rule: z.optional(z.string()),
});
export const freezeRecord = z.discriminatedUnion("change", [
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
    if (record.change === "lifted") return new Map([...freezes].filter(([, freeze]) => !lifts(record, freeze)));
    const { freeze } = record;
    const key = `${freezeKey(freeze)}${freeze.rule ? " alert" : ""}`;
    const earlier = freezes.get(key);
    // A machine logs its own alerts' freezes, so one of those must never shorten another.
    const isShorter = freeze.rule && earlier && endOf(freeze) < endOf(earlier);
    return isShorter ? freezes : freezes.set(key, freeze);
  },
};

const endOf = ({ until }: Freeze): number => until ?? Number.POSITIVE_INFINITY;

/** A person's freeze replaces an earlier one that has the same key. */
function freezeKey({ agent, person = "", machine = "" }: Caller): string {
  return `${agent} ${person} ${machine}`;
}

/**
 * Whether an unfreeze lifts a freeze. A person's freeze needs exactly the same agent, person and machine. An alert's
 * freeze is lifted by any unfreeze that covers its agent and machine.
 */
export function lifts(lifted: Caller, freeze: Freeze): boolean {
  if (!freeze.rule) return freezeKey(lifted) === freezeKey(freeze);
  const { agent, person, machine = freeze.machine } = lifted;
  return (agent === freeze.agent || agent === everyAgent) && machine === freeze.machine && person === undefined;
}

export function alertFreezeEvent(
  whom: Pick<Freeze, "agent" | "machine" | "rule">,
  since: number,
  millis: number,
): Event {
  const until = Number.isFinite(millis) ? since + millis : undefined;
  return freezeEvent({ ...whom, since, until, reason: `the alert ${whom.rule}` });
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
    ({ agent, rule, person = caller.person, machine = rule ? undefined : caller.machine }) =>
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

/** What to tell whoever a freeze has stopped. A machine that has joined a team cannot lift one itself. */
export function frozenError(freeze: Freeze, isJoined = false): LedgerError {
  const { who, lift } = describeFrozen(freeze);
  const where = isJoined ? " on the team's server" : "";
  return new LedgerError("frozen", `${who} is frozen. A person can lift that with "${lift}"${where}.`);
}
