// Which node writes the log, and which must hold each commit before it is signed. Both are records,
// so every node reads the same answer from the log.
import * as z from "zod/mini";
import { readIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import type { Event } from "../../proto/event.js";
import { parsedIn, type RecordFold, recordEvent, understood } from "../state/record.js";

export interface Leadership {
  /** How many promotions there have been. */
  readonly term: number;
  readonly leader: string;
  readonly standby: string | undefined;
}

const changeShape = z.union([
  z.object({ change: z.enum(["standby_joined", "promoted"]), node: z.string() }),
  z.object({ change: z.literal("standby_dropped") }),
]);

type Change = z.infer<typeof changeShape>;

/** The name of the home that created the log. */
export const firstNode = "first";

export function nodeOf(home: Home): string {
  return readIfPresent(home.node)?.toString().trim() ?? firstNode;
}

export const leadershipFold: RecordFold<Leadership> = {
  types: ["leadership"],
  initial: () => ({ term: 0, leader: firstNode, standby: undefined }),
  evolve(state, entry) {
    const record = understood(parsedIn(entry, "leadership", changeShape), entry);
    if (record.change === "standby_dropped") return { ...state, standby: undefined };
    if (record.change === "promoted") return { term: state.term + 1, leader: record.node, standby: undefined };
    return record.node === state.leader ? state : { ...state, standby: record.node };
  },
};

export function leadershipEvent(change: Change): Event {
  return recordEvent("leadership", change);
}
