// The steps of a story: each action, gap and alert of a session, as one line that a person can read.
import { type Entry, type Trust, timeMicrosOf } from "../../proto/entry.js";
import type { Kind, Phase } from "../../proto/event.js";
import { isoTime } from "../../proto/time.js";
import type { Alert } from "../alerts/alert.js";
import { approversIn } from "../approvals/approvers.js";
import { faultIn } from "../commits/unobserved.js";
import { type CoveredCall, isMissedCall } from "../coverage/coverage.js";
import { isConnection } from "../coverage/sandboxed.js";
import { type Action, durationMillisOf, firstOf } from "../lifecycle/action.js";
import type { Reason, Verdict } from "../lifecycle/verdict.js";
import type { Content } from "../vault/digest.js";
import { type Details, decodeDetails, detailsPartOf, mergeDetails } from "./format.js";
import { endingOf, explanationOf } from "./outcomes.js";
import { unexplainedIn } from "./unexplained.js";

/** Why details that the log refers to are not shown. `undisclosed` is for a reader or an export that may not have them. */
export type Withheld = "locked" | "erased" | "missing" | "tampered" | "undisclosed" | "unreadable";

/** Gives a part's bytes only once they have been checked against the entry's digest, as `VaultReader.read` does. */
export type OpenPart = (
  entry: Entry,
  content: Content,
) => { readonly state: "present"; readonly bytes: Uint8Array } | { readonly state: Withheld };

export interface Opened {
  readonly details?: Details | undefined;
  readonly withheld?: Withheld | undefined;
}

export interface StoryStep extends Opened {
  /** A `gap` is a call that the installed hook never saw. */
  readonly type: "action" | "gap" | "alert";
  readonly time: string;
  readonly agent: string;
  /** Such as "Edit src/math.js". Without details, it is made of the names that the log has. */
  readonly summary: string;
  /** Such as "exit 1" or "commit 93c226f". An action that simply completed has none. */
  readonly result?: string | undefined;
  /** A sentence or two on a denial, a warning, a gap, or an effect that the call does not explain. */
  readonly explanation?: string | undefined;
  readonly actionId?: string | undefined;
  readonly kind?: Kind | undefined;
  readonly name?: string | undefined;
  readonly state?: Phase | undefined;
  readonly verdict?: Verdict | undefined;
  readonly reasons?: readonly Reason[] | undefined;
  readonly trust?: Trust | undefined;
  readonly durationMs?: number | undefined;
  /** For an alert: its id, and the actions that it cites. */
  readonly alert?: Pick<Alert, "id" | "severity" | "actionIds"> | undefined;
  /** The sort of subagent that made the call. */
  readonly subagent?: string | undefined;
  /** Who approved it: people's ids, and the names of approvers' keys. */
  readonly approvedBy?: readonly string[] | undefined;
  /** For a sandbox's connection: the call that was open. */
  readonly under?: string | undefined;
  /** What the subagent that it started did, and the connections under it that need attention. */
  readonly steps: StoryStep[];
}

/** The details that some entries of one action, or a prompt's note, refer to. */
export function openDetails(entries: readonly Entry[], open: OpenPart): Opened {
  const parts: Details[] = [];
  let withheld: Withheld | undefined;
  for (const entry of entries) {
    const content = detailsPartOf(entry.event);
    if (!content) continue;
    const part = open(entry, content);
    const details = part.state === "present" ? decodeDetails(part.bytes) : undefined;
    if (details) parts.push(details);
    else withheld ??= part.state === "present" ? "unreadable" : part.state;
  }
  return { details: parts.length > 0 ? mergeDetails(parts) : undefined, withheld };
}

const missedSentence = "The installed hook never saw this call";

/** `notes` are the action's own. */
export function actionStep(action: Action, notes: readonly Entry[], open: OpenPart): StoryStep {
  const { actionId, agent, state, verdict, reasons, trust, first, request = first } = action;
  const opened = openDetails([...action.entries, ...notes], open);
  const name = firstOf(action, (event) => event.name);
  const commits = (opened.details?.commits ?? []).map(({ id }) => `commit ${id.slice(0, 7)}`);
  const isMissed = isMissedCall(action);
  const fault = faultIn(notes);
  const sentences = [
    isMissed ? `${missedSentence}. It is from the client's transcript.` : explanationOf(action, notes),
    ...unexplainedIn(notes, opened.details),
    fault && `The files that it changed are not all known, because ${fault}.`,
  ];
  return {
    type: isMissed ? "gap" : "action",
    time: isoTime(timeMicrosOf(request)),
    agent,
    summary: opened.details?.summary ?? loggedSummary(action, name),
    result: [...commits, ...(endingOf(action) ? [endingOf(action)] : [])].join(", ") || undefined,
    explanation: sentences.filter(Boolean).join(" ") || undefined,
    actionId,
    kind: request.event.kind,
    name,
    state,
    verdict,
    reasons,
    trust,
    durationMs: durationMillisOf(action),
    subagent: firstOf(action, (event) => event.tool?.subagent),
    approvedBy: approversIn(notes),
    under: isConnection(request) ? request.event.parentActionId : undefined,
    ...opened,
    steps: [],
  };
}

/** A gap that only the gateway knows of. `reply` is the outcome of the model call that asked for it. */
export function gapStep({ agent, name }: CoveredCall, reply: Entry): StoryStep {
  const explanation = `${missedSentence}. The gateway saw the model ask for it.`;
  const time = isoTime(timeMicrosOf(reply));
  return { type: "gap", time, agent, summary: name ?? "a tool", explanation, name, steps: [] };
}

/** An alert stands where it was first raised. */
export function alertStep({ id, rule, severity, explanation, actionIds, agent, count, raisedAt }: Alert): StoryStep {
  return {
    type: "alert",
    time: raisedAt,
    agent,
    summary: rule,
    result: count > 1 ? `${severity}, ${count} times` : severity,
    explanation,
    alert: { id, severity, actionIds },
    name: rule,
    steps: [],
  };
}

/** Moves each subagent's steps under the call that started it: by their ids, else under the latest such call. A connection goes under its call. */
export function nested(steps: readonly StoryStep[]): StoryStep[] {
  const launchers = new Map(
    steps.flatMap((step) => (step.details?.launchedId ? [[step.details.launchedId, step]] : [])),
  );
  const calls = new Map(steps.flatMap((step) => (step.kind === "tool" ? [[step.actionId, step]] : [])));
  const earlier = new Set<StoryStep>();
  let latest: StoryStep | undefined;
  return steps.filter((step) => {
    const named = launchers.get(step.details?.subagentId ?? "");
    const launcher = step.subagent === undefined ? undefined : named && earlier.has(named) ? named : latest;
    const parent = (step.under === undefined ? undefined : calls.get(step.under)) ?? launcher;
    parent?.steps.push(step);
    earlier.add(step);
    if (!parent && /^(Agent|Task|spawn_agent|invoke_agent)$/.test(step.name ?? "")) latest = step;
    return !parent;
  });
}

function loggedSummary(action: Action, name = "unnamed"): string {
  const { kind } = (action.request ?? action.first).event;
  if (kind === "process") return `Run ${name}`;
  if (isConnection(action.first)) return `Connect to ${name}`;
  if (kind === "llm") return `Call the model ${name}`;
  const commands = action.entries.findLast(({ event }) => event.tool?.commands?.length)?.event.tool?.commands;
  return commands ? `${name} (${commands.join(", ")})` : name;
}
