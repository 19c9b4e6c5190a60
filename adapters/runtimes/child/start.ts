import type { Exit, Launch } from "./child.js";
import { runConfined } from "./confined.js";
import { holdsTerminal } from "./job-control.js";
import { runPlain } from "./plain.js";
import { runOnTerminal } from "./terminal.js";

/** Runs a program to its end, on a terminal of its own if a person is at this one. */
export function runChild(launch: Launch): Promise<Exit> {
  // When a reader goes away, the child must find that out for itself, and this process must live to record it.
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners("error").on("error", () => {});
  if (holdsTerminal()) return runOnTerminal(launch);
  return launch.confine ? runConfined(launch, launch.confine) : runPlain(launch);
}
