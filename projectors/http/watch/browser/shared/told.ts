// A story, with what a page shows beside it: the model calls, which the story only counts.
import { modelCallsOf } from "../../../../../ledger/coverage/usage.js";
import type { Story } from "../../../../../ledger/details/story.js";
import type { JudgedSession } from "../../../../../ledger/verify/judge-session.js";
import { timeMicrosOf } from "../../../../../proto/entry.js";
import { isoTime } from "../../../../../proto/time.js";
import type { Chosen } from "./action-list.js";
import type { Part } from "./content.js";

export interface ModelCall extends Chosen {
  readonly time: string;
  readonly model: string;
  readonly costUsd: number | undefined;
  readonly reply: Part | undefined;
}

export interface Told {
  readonly story: Story;
  /** In order of time. */
  readonly calls: readonly ModelCall[];
  /** The joined machine that it ran on. */
  readonly machine: string | undefined;
  /** False for an excerpt, which has no verdict of its own. */
  readonly isWhole: boolean;
}

export function toldWith({
  story,
  session,
  isWhole,
}: Pick<Told, "story" | "isWhole"> & { session: JudgedSession }): Told {
  const calls = modelCallsOf(session.actions).map(({ actionId, agent, first, outcome }): ModelCall => {
    const { llm, content = [] } = outcome?.event ?? {};
    const place = content.findIndex(({ role }) => role === "response");
    const reply = outcome &&
      content[place] && { index: outcome.index, place, kind: "llm" as const, content: content[place] };
    const model = llm?.model ?? first.event.name ?? "a model";
    return { actionId, agent, time: isoTime(timeMicrosOf(first)), model, costUsd: llm?.costUsd, reply };
  });
  const machine = session.entries.find((entry) => entry.machine)?.machine;
  return {
    story,
    machine,
    calls: calls.sort((left, right) => Date.parse(left.time) - Date.parse(right.time)),
    isWhole,
  };
}
