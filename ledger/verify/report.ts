// What `verify` answers. These shapes are its JSON output, so a field is added and never changed.
import { type Entry, type Trust, timeMicrosOf } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event, Kind, Phase } from "../../proto/event.js";
import { isoTime } from "../../proto/time.js";
import { alertsOf } from "../alerts/alert.js";
import { approversIn } from "../approvals/approvers.js";
import { stepOf } from "../lifecycle/history.js";
import { judge, straySteps } from "../lifecycle/judge.js";
import { finding, type Judgement, judgementOf, type Reason, type Verdict } from "../lifecycle/verdict.js";

export interface Report extends Judgement {
  /** Size 0, and nothing else, where no checkpoint could be trusted. */
  readonly checkpoint: { readonly size: number; readonly origin?: string; readonly root?: string };
  /** What was checked, in words. */
  readonly checked: readonly string[];
  /** What the verdict does not cover, or what should be mended though it stands. */
  readonly warnings: readonly string[];
}

export interface TimelineEntry {
  readonly index: number;
  readonly phase: Phase;
  readonly agent: string;
  readonly kind: Kind;
  readonly trust: Trust;
  readonly channel: string;
  readonly late: boolean;
  /** The joined machine that sent it, and the pseudonym of its person. */
  readonly machine?: string | undefined;
  readonly person?: string | undefined;
  readonly time: string;
  readonly recordedAt: string;
  readonly event: Event;
}

export interface ActionAnswer extends Judgement {
  readonly actionId: string;
  readonly agent: string | null;
  readonly state: Phase | null;
  readonly trust: Trust | null;
  readonly entries: readonly TimelineEntry[];
  /** For a call that spent an approval: each approver, by a key's name or a person's id or email. */
  readonly approvedBy?: readonly string[] | undefined;
}

/** One line of a report on many actions. */
export interface ActionSummary {
  readonly actionId: string;
  readonly agent: string;
  readonly name: string | null;
  readonly state: Phase | null;
  readonly verdict: Verdict;
  readonly reasons: readonly Reason[];
}

/** Judges an action from every entry that has its id. */
export function answerAction(actionId: string, entries: readonly Entry[], askedAgent?: string): ActionAnswer {
  // An alert is made of notes alone, so their proofs are all that there is to check.
  const [alert] = entries.every(({ event }) => event.phase === "note") ? alertsOf(entries) : [];
  if (alert)
    return {
      ...judgementOf([]),
      actionId,
      agent: alert.agent,
      state: null,
      trust: null,
      entries: entries.map(timelineEntry),
    };
  const { agent, state, trust, ...judgement } = judge(entries.map(stepOf), askedAgent);
  const shown = agent === undefined ? entries : bearingOn(entries, agent);
  return {
    ...judgement,
    actionId,
    agent: agent ?? null,
    state: state ?? null,
    trust: trust ?? null,
    entries: shown.map(timelineEntry),
    approvedBy: approversIn(shown.filter((entry) => entry.agent === agent)),
  };
}

/** Of the entries that share an id, those that an agent's verdict rests on: its own, and any strays. */
export function bearingOn(entries: readonly Entry[], agent: string): Entry[] {
  const steps = entries.map((entry) => ({ entry, agent: entry.agent, phase: entry.event.phase }));
  const strays = new Set(straySteps(steps).map((step) => step.entry));
  return entries.filter((entry) => entry.agent === agent || strays.has(entry));
}

export function timelineEntry(entry: Entry): TimelineEntry {
  const { index, agent, trust, channel, late = false, machine, person, event } = entry;
  const times = { time: isoTime(timeMicrosOf(entry)), recordedAt: isoTime(entry.recordedAtMicros) };
  return { index, phase: event.phase, agent, kind: event.kind, trust, channel, late, machine, person, ...times, event };
}

const failures = ["tampered", "rollback", "entries_omitted", "untrusted_key"] as const;

/** Turns a proof that did not hold into its verdict. Any other error is thrown on. */
export function failedReport(error: unknown, checkpoint: Report["checkpoint"] = { size: 0 }): Report {
  const reason = failures.find((code) => error instanceof LedgerError && error.code === code);
  if (reason === undefined || !(error instanceof LedgerError)) throw error;
  return { ...judgementOf([finding(reason, "fail_closed", error.message)]), checkpoint, checked: [], warnings: [] };
}
