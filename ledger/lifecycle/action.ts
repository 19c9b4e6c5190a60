import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { byAgent, decidingStep, historyOf, stepOf } from "./history.js";
import { judgeHistory, type Lifecycle, straySteps } from "./judge.js";

/** One agent's action, judged. */
export interface Action extends Lifecycle {
  readonly actionId: string;
  readonly agent: string;
  /** Its own entries in log order, without notes or repeats. There is at least one. */
  readonly entries: readonly Entry[];
  readonly first: Entry;
  readonly request: Entry | undefined;
  /** The outcome that gives it its state. */
  readonly outcome: Entry | undefined;
}

/** The actions that share an id, one for each agent with more than a note, from all that id's entries. */
export function actionsOf(entries: readonly Entry[]): Action[] {
  const lone = entries[0]?.agent;
  const agents = entries.every(({ agent }) => agent === lone) ? undefined : byAgent(entries);
  // An agent's own stray steps do not count against it, so a lone agent has none to fear.
  const strays = agents ? straySteps(entries.map(stepOf)) : [];
  const actions = [];
  for (const logged of agents?.values() ?? [entries]) {
    const agent = logged[0]?.agent ?? "";
    const history = historyOf(logged.map(stepOf), agent);
    const counted = history.steps.length < logged.length && new Set(history.steps.map((step) => step.index));
    const own = counted ? logged.filter((entry) => counted.has(entry.index)) : logged;
    const [first] = own;
    if (first?.event.actionId === undefined) continue;
    const outcomeIndex = history.outcomes.length > 0 ? decidingStep(history)?.index : undefined;
    const { verdict, reasons, findings, state, trust } = judgeHistory(agent, history, strays);
    actions.push({
      verdict,
      reasons,
      findings,
      state,
      trust,
      agent,
      actionId: first.event.actionId,
      entries: own,
      first,
      request: own.find((entry) => entry.event.phase === "requested"),
      outcome: own.find((entry) => entry.index === outcomeIndex),
    });
  }
  return actions;
}

/** The first value that any of an action's events gives. */
export function firstOf<T>(action: Action, pick: (event: Entry["event"]) => T | undefined): T | undefined {
  for (const { event } of action.entries) {
    const value = pick(event);
    if (value !== undefined) return value;
  }
  return undefined;
}

/** As the producer measured it, else the time from request to outcome. An unknown outcome's time says nothing. */
export function durationMillisOf({ request, outcome }: Action): number | undefined {
  if (outcome?.event.durationMs !== undefined) return outcome.event.durationMs;
  const millis =
    request && outcome && outcome.event.phase !== "unknown"
      ? (timeMicrosOf(outcome) - timeMicrosOf(request)) / 1000
      : -1;
  return millis < 0 ? undefined : millis;
}
