// Describes, in plain words, observed effects that no tool call accounts for.
import type { Entry } from "../../proto/entry.js";
import { changeCauses } from "../commits/change.js";
import { type Details, pathFrom } from "./format.js";

/** By the cause of a note on a sandbox's connection. A blocked one's denial says why. */
const ofConnections = new Map([
  ["connection_blocked", undefined],
  ["host_unnamed", "No call named this host."],
  ["traffic_while_idle", "No call was open, and this is not one of the client's own hosts."],
]);

const pathsShown = 5;

export function isUnexplainedConnection({ channel, event }: Entry): boolean {
  return channel === "wrapper" && ofConnections.has(event.cause ?? "");
}

/** A sentence for each such effect of one action, from its notes. */
export function unexplainedIn(notes: readonly Entry[], { unnamed = [], cwd }: Details = {}): string[] {
  const sentences = notes
    .filter(isUnexplainedConnection)
    .flatMap(({ event }) => ofConnections.get(event.cause ?? "") ?? []);
  if (!notes.some(({ channel, event }) => channel === "hook" && event.cause === changeCauses.unnamed)) return sentences;
  const more = unnamed.length > pathsShown ? ` and ${unnamed.length - pathsShown} more` : "";
  const paths = unnamed.slice(0, pathsShown).map((path) => pathFrom(cwd, path));
  const what = unnamed.length > 1 ? "protected files" : "a protected file";
  return [
    ...sentences,
    `It changed ${what} that it did not name${paths.length > 0 ? `: ${paths.join(", ")}${more}` : ""}.`,
  ];
}
