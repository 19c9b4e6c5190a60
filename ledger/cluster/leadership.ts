// Which node writes the log, and which must hold each commit before it is signed. Both are records,
// so every node reads the same answer from the log.
import { readIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import type { Event } from "../../proto/event.js";
import { type RecordFold, recordEvent, recordIn } from "../state/record.js";

export interface Leadership {
  /** How many promotions there have been. */
  readonly term: number;
  readonly leader: string;
  readonly standby: string | undefined;
}

type Change = { change: "standby_joined" | "promoted"; node: string } | { change: "standby_dropped" };

/** The name of the home that created the log. */
export const firstNode = "first";

export function nodeOf(home: Home): string {
  return readIfPresent(home.node)?.toString().trim() ?? firstNode;
}

export const leadershipFold: RecordFold<Leadership> = {
  types: ["leadership"],
  initial: () => ({ term: 0, leader: firstNode, standby: undefined }),
  evolve(state, entry) {
    // Only `leadershipEvent` writes this type of record.
    const record = recordIn(entry, "leadership") as Change;
    if (record.change === "standby_dropped") return { ...state, standby: undefined };
    if (record.change === "promoted") return { term: state.term + 1, leader: record.node, standby: undefined };
    return record.node === state.leader ? state : { ...state, standby: record.node };
  },
};

export function leadershipEvent(change: Change): Event {
  return recordEvent("leadership", change);
}
