// The end of a session's story, up to the call that asks for approval.
import type { Entry } from "../../proto/entry.js";
import { promptCause } from "../details/format.js";
import type { OpenPart, StoryStep } from "../details/steps.js";
import { tellStory } from "../details/story.js";
import type { Evidence } from "../evidence.js";
import { recordText } from "../readable/marks.js";
import type { Approval } from "../state/approvals.js";
import { judgeSession } from "../verify/judge-session.js";
import type { EarlierStep } from "./view.js";

const shownSteps = 12;
/** Enough for those steps, with the model calls and notes between them. */
const toldEntries = 300;

/** The newest prompt, and the newest steps before and after it, in order. */
export function stepsBefore(
  { find }: Pick<Evidence, "find">,
  { request, entry: asked }: Approval,
  open: OpenPart,
): EarlierStep[] {
  const { sessionId } = request;
  if (!sessionId) return [];
  const earlier: Entry[] = [];
  for (const entry of find.session(sessionId)) {
    if (entry.index > asked.index) break;
    // A machine names the session itself, and must not pass another's off as its own.
    if (entry.machine === asked.machine) earlier.push(entry);
  }
  const prompt = earlier.findLast(({ event }) => event.cause === promptCause);
  const told = earlier.filter((entry, place) => entry === prompt || place >= earlier.length - toldEntries);
  const { turns } = tellStory(sessionId, judgeSession(sessionId, told, new Map()), open);
  const turn = turns.findLast((one) => one.prompt);
  const steps = turns
    .flatMap((one) => flat(one.steps))
    .sort(byTime)
    .slice(-shownSteps);
  const said = turn?.prompt?.text;
  return [
    ...(turn && said
      ? [{ type: "prompt", time: turn.time, summary: said.length > 2000 ? `${said.slice(0, 1999)}…` : said }]
      : []),
    ...steps.map(({ type, time, summary, result, verdict, reasons }) => ({
      type,
      time,
      summary,
      result: verdict === "fail_closed" ? `record ${recordText(verdict, reasons)}` : result,
    })),
  ].sort(byTime);
}

function flat(steps: readonly StoryStep[]): StoryStep[] {
  return steps.flatMap((step) => [step, ...flat(step.steps)]);
}

function byTime(left: { time: string }, right: { time: string }): number {
  return Date.parse(left.time) - Date.parse(right.time);
}
