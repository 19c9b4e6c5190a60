import { type Entry, type Trust, trusts } from "../../proto/entry.js";
import type { Phase, Ruling } from "../../proto/event.js";
import { grouped } from "../grouped.js";

/** What judging needs of an entry. */
export interface Step {
  readonly index: number;
  readonly agent: string;
  readonly eventId: string;
  readonly sourceDigest: Uint8Array;
  readonly phase: Phase;
  readonly trust: Trust;
  readonly ruling: Ruling | undefined;
  readonly inputDigest: string | undefined;
  readonly ambiguous: boolean;
}

export function stepOf({ index, agent, trust, sourceDigest, event }: Entry): Step {
  const { id: eventId, phase, inputDigest, ambiguous = false } = event;
  return {
    index,
    agent,
    eventId,
    sourceDigest,
    phase,
    trust,
    ruling: event.decision?.ruling,
    inputDigest,
    ambiguous,
  };
}

/** Each agent's share of an id's entries or steps, in order. */
export function byAgent<T extends Pick<Step, "agent">>(all: readonly T[]): Map<string, T[]> {
  return grouped(all, (one) => one.agent);
}

/** One agent's steps for one action id, in log order, with no notes and no repeats. */
export interface History {
  readonly steps: readonly Step[];
  readonly requests: readonly Step[];
  readonly decisions: readonly Step[];
  /** `unknown` included. */
  readonly outcomes: readonly Step[];
}

export function historyOf(all: readonly Step[], agent: string): History {
  const steps = withoutRepeats(all.filter((step) => step.agent === agent && step.phase !== "note"));
  return {
    steps,
    requests: steps.filter((step) => step.phase === "requested"),
    decisions: steps.filter((step) => step.phase === "decided"),
    outcomes: steps.filter((step) => step.phase !== "requested" && step.phase !== "decided"),
  };
}

/** The step that gives an action its state: its first known outcome, else `unknown`, else its last step. */
export function decidingStep({ steps, outcomes }: History): Step | undefined {
  return outcomes.find((step) => step.phase !== "unknown") ?? outcomes.at(-1) ?? steps.at(-1);
}

export function weakestTrust({ steps }: History): Trust | undefined {
  return trusts.findLast((trust) => steps.some((step) => step.trust === trust));
}

/** Past the repeat window, the same event can be logged twice. */
function withoutRepeats(steps: readonly Step[]): readonly Step[] {
  // Ids nearly always differ, which spares spelling out the digests.
  const allDiffer =
    steps.length === 2
      ? steps[0]?.eventId !== steps[1]?.eventId
      : new Set(steps.map((step) => step.eventId)).size === steps.length;
  if (allDiffer) return steps;
  const firsts = new Map<string, Step>();
  for (const step of steps) {
    const identity = `${step.sourceDigest.join()} ${step.eventId}`;
    if (!firsts.has(identity)) firsts.set(identity, step);
  }
  return [...firsts.values()];
}
