// What a reviewer is told of each session behind a commit. This is JSON of `verify --commit`, so a field is added and
// never changed.
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { isoTime } from "../../proto/time.js";
import { type Alert, alertsOf } from "../alerts/alert.js";
import { approversIn } from "../approvals/approvers.js";
import { isMissedCall } from "../coverage/coverage.js";
import { sandboxedCause } from "../coverage/sandboxed.js";
import { mayHaveActed } from "../details/outcomes.js";
import type { OpenPart, Withheld } from "../details/steps.js";
import { tellStory } from "../details/story.js";
import type { Action } from "../lifecycle/action.js";
import type { Reason, Verdict } from "../lifecycle/verdict.js";
import { teamFold } from "../state/machines.js";
import { foldRecords } from "../state/record.js";
import { nameIn } from "../team/names.js";
import type { JudgedSession } from "../verify/judge-session.js";
import type { JudgedCommit } from "./judge.js";
import { unobservedCalls } from "./unobserved.js";

export interface CommitSession {
  readonly sessionId: string;
  readonly agents: readonly string[];
  readonly startedAt: string | undefined;
  readonly verdict: Verdict;
  readonly reasons: readonly Reason[];
  /** The commit's files that it changed. */
  readonly paths: readonly string[];
  /** On a team's ledger. `person` is an email address, where the reader may have it. */
  readonly personId: string | undefined;
  readonly person: string | undefined;
  readonly machineId: string | undefined;
  /** Those that came before its last change to the commit's files. */
  readonly prompts: readonly {
    readonly time: string;
    readonly text?: string | undefined;
    readonly withheld?: Withheld | undefined;
  }[];
  readonly policyDigests: readonly string[];
  readonly approvals: readonly CommitApproval[];
  readonly alerts: readonly Pick<Alert, "id" | "rule" | "severity" | "explanation">[];
  /** What its record lacks, a sentence each. */
  readonly gaps: readonly string[];
  /** How many tool calls ran with no decision of the gate, and how many outside a sandbox. */
  readonly uncontrolledCalls: number;
  readonly unconfinedCalls: number;
  readonly sandboxProfile: string | undefined;
}

/** A call that needed a person. It has no `id` if the client's own prompt asked. */
interface CommitApproval {
  readonly id: string | undefined;
  readonly actionId: string;
  readonly ran: boolean;
  readonly approvedBy: readonly string[];
}

/** `entries` are all that answer the commit's question. */
export function sessionsBehind(
  { files, sessions }: JudgedCommit,
  entries: readonly Entry[],
  open: OpenPart,
): CommitSession[] {
  const { people } = foldRecords(teamFold, entries);
  const nameOf = (id: string | undefined): string | undefined => nameIn({ read: open }, people.get(id ?? ""))?.name;
  const writers = new Set(files.flatMap(({ actionIds }) => actionIds));
  return [...sessions].map(([sessionId, session]) => {
    const { agents, startedAt, verdict, reasons, turns, sandboxProfile } = tellStory(sessionId, session, open);
    const own = session.actions.filter(({ actionId }) => writers.has(actionId));
    const ownIds = new Set(own.map(({ actionId }) => actionId));
    const lastChange = isoTime(own.reduce((latest, { first }) => Math.max(latest, timeMicrosOf(first)), 0));
    const { person: personId, machine: machineId } = session.entries.find(({ machine }) => machine) ?? {};
    const calls = session.actions.filter((action) => isClientsCall(action) && mayHaveActed(action));
    const unseen = session.calls.filter(({ gap }) => gap).length;
    const isConfined = confinementIn(session);
    return {
      sessionId,
      agents,
      startedAt,
      verdict,
      reasons,
      paths: files.flatMap(({ path, actionIds }) => (actionIds.some((id) => ownIds.has(id)) ? path : [])),
      personId,
      person: nameOf(personId),
      machineId,
      prompts: turns.flatMap(({ time, prompt }) => (prompt && time <= lastChange ? { time, ...prompt } : [])),
      policyDigests: [...new Set(session.entries.flatMap(({ event }) => event.decision?.policyDigest ?? []))],
      approvals: session.actions.flatMap((action) => approvalOf(action, session, nameOf)),
      alerts: alertsOf(session.entries).map(({ id, rule, severity, explanation }) => ({
        id,
        rule,
        severity,
        explanation,
      })),
      gaps: gapsOf(session),
      uncontrolledCalls: unseen + calls.filter((call) => !isMissedCall(call) && !isDecided(call)).length,
      unconfinedCalls: calls.filter((call) => !isConfined(call)).length,
      sandboxProfile,
    };
  });
}

function isClientsCall(action: Action): boolean {
  return action.first.event.kind === "tool" && (action.first.channel === "hook" || isMissedCall(action));
}

function isDecided({ entries }: Action): boolean {
  return entries.some(({ channel, event }) => channel === "hook" && event.phase === "decided");
}

/** A conversation can begin before a sandboxed run, or be resumed after it, so each call's time is what counts. */
function confinementIn({ entries, actions }: JudgedSession): (call: Action) => boolean {
  const marks = entries.filter(({ channel, event }) => channel === "wrapper" && event.cause === sandboxedCause);
  const runs = actions.filter(({ actionId }) => marks.some(({ event }) => event.actionId === actionId));
  return ({ first: call }) =>
    runs.some(
      ({ first, outcome }) =>
        timeMicrosOf(first) <= timeMicrosOf(call) && (!outcome || timeMicrosOf(call) <= timeMicrosOf(outcome)),
    );
}

function approvalOf(
  action: Action,
  { entries }: JudgedSession,
  nameOf: (id: string) => string | undefined,
): CommitApproval | [] {
  const { actionId, state } = action;
  const decisions = action.entries.flatMap(({ event }) => event.decision ?? []);
  const id = decisions.findLast(({ approvalId }) => approvalId)?.approvalId;
  if (id === undefined && !decisions.some(({ ruling }) => ruling === "ask")) return [];
  const approvers = approversIn(entries.filter(({ event }) => event.actionId === actionId)) ?? [];
  const approvedBy = approvers.map((approver) => nameOf(approver) ?? approver);
  return { id, actionId, ran: state === "completed" || state === "failed", approvedBy };
}

function gapsOf(session: JudgedSession): string[] {
  const unobserved = [...unobservedCalls(session)].map(
    ([{ actionId }, why]) => `${actionId}: the files that it changed are not all known, because ${why}`,
  );
  return [...session.findings.map(({ detail }) => detail), ...unobserved];
}
