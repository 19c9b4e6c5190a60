import { LRUCache } from "lru-cache";
import type { ActionClass } from "../../../proto/event.js";
import { redirection } from "./redirects.js";
import { reviewShell } from "./review.js";
import { otherProgram, worstClass } from "./step.js";

interface Described {
  readonly actionClass: ActionClass;
  readonly commands: readonly string[];
}

/** Each of a call's payloads repeats its command. */
const described = new LRUCache<string, Described>({ max: 32, memoMethod: (command) => describe(command) });

/**
 * What may be logged of a command line: its most harmful class, and the canonical names of the programs that it
 * runs. It never throws and does no I/O. A line that cannot be parsed is unclassified, with no names.
 */
export function describeShell(command: string): Described {
  if (command.length > 4096) return describe(command);
  return described.memo(command);
}

function describe(command: string): Described {
  const review = reviewShell(command, { cwd: "/project", home: "/home" });
  if ("failure" in review) return { actionClass: "unclassified", commands: [] };
  const named = review.steps.filter(({ name }) => name !== otherProgram && name !== redirection);
  const all = [...new Set(named.map(({ name }) => name))];
  // If there are too many names to log, those of read-only programs are dropped first.
  const harmless = (name: string): number =>
    Number(named.every((step) => step.name !== name || step.actionClass === "read_only"));
  const commands = all.length > 32 ? all.sort((left, right) => harmless(left) - harmless(right)).slice(0, 32) : all;
  const classes = review.steps.map((step) =>
    step.undetermined ? worstClass([step.actionClass, "unclassified"]) : step.actionClass,
  );
  return { actionClass: worstClass(classes), commands };
}
