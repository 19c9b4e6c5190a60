// Tells one session in order. It is pure, so the command, Watch and an exported page all tell the same story.
// These shapes are the JSON of `ledger show`, so a field is added and never changed.
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { isoTime } from "../../proto/time.js";
import { alertsOf } from "../alerts/alert.js";
import { changeCauses } from "../commits/change.js";
import { isMissedCall } from "../coverage/coverage.js";
import { isConnection, sandboxProfileIn } from "../coverage/sandboxed.js";
import { isModelCall, modelCallsOf, type Usage, usageOf } from "../coverage/usage.js";
import { grouped } from "../grouped.js";
import { type Action, firstOf } from "../lifecycle/action.js";
import { countVerdicts, type Judgement, type Verdict } from "../lifecycle/verdict.js";
import type { JudgedSession } from "../verify/judge-session.js";
import { type Completeness, completenessOf } from "./completeness.js";
import { type Access, accesses, type Commit, type Details, distinctCommits, promptCause } from "./format.js";
import { mayHaveActed } from "./outcomes.js";
import {
  actionStep,
  alertStep,
  gapStep,
  nested,
  type Opened,
  type OpenPart,
  openDetails,
  type StoryStep,
} from "./steps.js";
import { isUnexplainedConnection } from "./unexplained.js";

/** A prompt and what followed it. The steps before the first prompt are a turn without one. */
export interface Turn {
  readonly time: string;
  readonly prompt?: (Omit<Opened, "details"> & { readonly text?: string | undefined }) | undefined;
  readonly steps: readonly StoryStep[];
  readonly usage: Usage;
}

export interface Story extends Judgement, Completeness, Pick<Details, "cwd" | "repository" | "branch"> {
  readonly sessionId: string;
  /** The agent that began it comes first. */
  readonly agents: readonly string[];
  readonly project: string | undefined;
  readonly startedAt: string | undefined;
  readonly endedAt: string | undefined;
  readonly durationMs: number;
  /** The verdicts of all its actions, model calls included. */
  readonly counts: Record<Verdict, number>;
  readonly denials: number;
  readonly alerts: number;
  readonly gaps: number;
  readonly usage: Usage;
  readonly turns: readonly Turn[];
  /** These leave out calls that were denied or never ran. A file is listed once, with the most that was done to it. */
  readonly files: readonly { readonly path: string; readonly access: Access }[];
  /** Files that only failed calls set out to write or delete, and that nothing saw change. A sandbox may have refused. */
  readonly attempted: readonly string[];
  readonly hosts: readonly string[];
  readonly commits: readonly Commit[];
  /** Files that changed while no call could have done it. */
  readonly changedOutside: readonly string[];
  /** The digest of the profile that confined it, if it ran in a sandbox. */
  readonly sandboxProfile: string | undefined;
}

export function tellStory(sessionId: string, session: JudgedSession, open: OpenPart): Story {
  const { verdict, reasons, findings, entries, actions } = session;
  const notes = grouped(entries.filter(isNote), ({ agent, event }) => `${agent} ${event.actionId}`);
  const told = actions
    // A model call that went well is a figure, not a step.
    .filter((action) => !isModelCall(action) || action.state === "denied" || action.verdict === "fail_closed")
    .map((action) => {
      const own = notes.get(`${action.agent} ${action.actionId}`) ?? [];
      // So is a connection that needs no attention. Its host is listed at the end.
      const isRoutine = isConnection(action.first) && isUneventful(action) && !own.some(isUnexplainedConnection);
      return { action, isRoutine, step: actionStep(action, own, open) };
    });
  const alerts = alertsOf(entries).map(alertStep);
  const steps = [
    ...told.flatMap(({ step, isRoutine }) => (isRoutine ? [] : step)),
    ...gapSteps(session),
    ...alerts,
  ].sort(byTime);
  const prompts = entries
    .filter((entry) => isNote(entry) && entry.event.kind === "session" && entry.event.cause === promptCause)
    .map((entry) => ({ time: timeOf(entry), ...openDetails([entry], open) }))
    .sort(byTime);
  const outside = entries.filter(({ channel, event }) => channel === "hook" && event.cause === changeCauses.outside);
  const modelCalls = modelCallsOf(actions);
  const usage = usageOf(modelCalls);
  const opened = [...prompts, ...steps].sort(byTime);
  const { cwd, repository, branch } = opened.find(({ details }) => details?.cwd)?.details ?? {};
  const times = entries.map(timeMicrosOf).sort((left, right) => left - right);
  const [start, end] = [times[0], times.at(-1)];
  return {
    sessionId,
    agents: [...new Set(entries.map(({ agent }) => agent))],
    project: entries.find(({ event }) => event.project)?.event.project,
    cwd,
    repository,
    branch,
    startedAt: start === undefined ? undefined : isoTime(start),
    endedAt: end === undefined ? undefined : isoTime(end),
    durationMs: ((end ?? 0) - (start ?? 0)) / 1000,
    verdict,
    reasons,
    findings,
    counts: countVerdicts(actions),
    denials: actions.filter(({ state }) => state === "denied").length,
    alerts: alerts.length,
    gaps: session.calls.filter(({ gap }) => gap).length,
    usage,
    turns: turnsOf(prompts, nested(steps), modelCalls),
    ...touchedBy(told.flatMap(({ action, step }) => (mayHaveActed(action) ? step : []))),
    changedOutside: [...new Set(openDetails(outside, open).details?.outside)].sort(),
    sandboxProfile: sandboxProfileIn(entries),
    ...completenessOf(session, usage, opened),
  };
}

type Timed = { readonly time: string };

function turnsOf(prompts: readonly (Timed & Opened)[], steps: readonly StoryStep[], calls: readonly Action[]): Turn[] {
  const turnOf = ({ time }: Timed): string => String(prompts.findLastIndex((prompt) => prompt.time <= time));
  const stepsByTurn = grouped(steps, turnOf);
  // A client may write a prompt down just before its hook sees it, so a call goes by the time of its reply.
  const callsByTurn = grouped(calls, ({ first, outcome = first }) => turnOf({ time: timeOf(outcome) }));
  return [undefined, ...prompts].flatMap((prompt, place) => {
    const [own = [], made = []] = [stepsByTurn.get(`${place - 1}`), callsByTurn.get(`${place - 1}`)];
    const time = prompt?.time ?? own[0]?.time ?? (made[0] && timeOf(made[0].first));
    const asked = prompt && { text: prompt.details?.prompt, withheld: prompt.withheld };
    return time ? { time, prompt: asked, steps: own, usage: usageOf(made) } : [];
  });
}

/** A gap that the transcript has too is told as that action. */
function gapSteps({ calls, actions }: JudgedSession): StoryStep[] {
  const replies = new Map(actions.map(({ actionId, outcome }) => [actionId, outcome]));
  const told = new Set(actions.filter(isMissedCall).map((action) => firstOf(action, (event) => event.callId)));
  return calls.flatMap((call) => {
    const reply = call.gap && !told.has(call.callId) && replies.get(call.llmActionId ?? "");
    return reply ? gapStep(call, reply) : [];
  });
}

function touchedBy(steps: readonly StoryStep[]): Pick<Story, "files" | "attempted" | "hosts" | "commits"> {
  const all = steps.flatMap(({ details }) => details ?? []);
  const named = steps.flatMap(({ state, details: { files = [] } = {} }) =>
    files.map((use) => ({ ...use, isAttempt: state === "failed" && use.source === "named" && use.access !== "read" })),
  );
  const uses = named
    .filter(({ isAttempt }) => !isAttempt)
    .sort((left, right) => accesses.indexOf(left.access) - accesses.indexOf(right.access));
  const most = new Map(uses.map(({ path, access }) => [path, access]));
  return {
    files: [...most.keys()].sort().map((path) => ({ path, access: most.get(path) ?? "read" })),
    attempted: [
      ...new Set(
        named.flatMap(({ path, isAttempt }) => (isAttempt && (most.get(path) ?? "read") === "read" ? path : [])),
      ),
    ].sort(),
    hosts: [...new Set(all.flatMap(({ hosts = [] }) => hosts.map(({ host }) => host)))].sort(),
    commits: distinctCommits(all.flatMap(({ commits = [] }) => commits)),
  };
}

function isUneventful({ state, verdict }: Action): boolean {
  return state !== "denied" && verdict !== "fail_closed";
}

function isNote({ event }: Entry): boolean {
  return event.phase === "note";
}

function timeOf(entry: Entry): string {
  return isoTime(timeMicrosOf(entry));
}

function byTime(left: Timed, right: Timed): number {
  return left.time < right.time ? -1 : Number(left.time > right.time);
}
