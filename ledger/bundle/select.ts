import type { Entry } from "../../proto/entry.js";
import { parseTimeMicros } from "../../proto/time.js";
import { alertsOf } from "../alerts/alert.js";
import { sessionEntries } from "../coverage/client-sessions.js";
import type { Evidence } from "../evidence.js";
import { bearingOn } from "../verify/report.js";
import { selectCommit } from "./commit-selection.js";
import { drawActions } from "./sample.js";
import { selectSession } from "./session-selection.js";
import type { Question, Range } from "./statement.js";

type Source = Pick<Evidence, "log" | "find">;

/** The indexes of the entries that answer a question, among the log's first `size`, in order. No action is cut in half. */
export function selectEntries(source: Source, question: Question, size: number): Iterable<number> {
  switch (question.type) {
    case "all":
      return upTo(size);
    case "capability_receipt":
      return [question.index];
    case "action": {
      const entries = source.find.action(question.actionId).filter((entry) => entry.index < size);
      return (question.agent === undefined ? entries : bearingOn(entries, question.agent)).map((entry) => entry.index);
    }
    case "actions": {
      const { actionIds, agent } = question;
      const each = actionIds.flatMap((actionId) => [
        ...selectEntries(source, { type: "action", actionId, agent }, size),
      ]);
      return [...new Set(each)].sort((left, right) => left - right);
    }
    case "alert": {
      const own = source.find.action(question.alertId).filter(({ index }) => index < size);
      const [alert] = alertsOf(own);
      // A note may name any id, so only the actions of its own machine count.
      const cited = (alert?.actionIds ?? [])
        .flatMap((id) => source.find.action(id))
        .filter(({ index, machine = null }) => index < size && machine === alert?.machineId);
      return alert
        ? [...new Set([...own, ...cited].map(({ index }) => index))].sort((left, right) => left - right)
        : [];
    }
    case "session":
      if (question.withCoverage) return selectSession(source, question.sessionId);
      return wholeActions(source, size, sessionEntries(source.find, question.sessionId, size), () => true);
    case "range":
      return wholeActions(source, size, source.log.entries(0, size), within(question));
    case "sample": {
      const drawn = drawActions(source.log, question.size, question.count, within(question));
      return wholeActions(
        source,
        size,
        drawn.map((index) => source.log.entry(index)),
        () => true,
      );
    }
    case "absence":
      return selectEntries(source, { type: "action", actionId: question.actionId }, size);
    case "commit":
      return selectCommit(source, question.sessionIds);
    case "sql":
      return [];
  }
}

function within(range: Range): (entry: Entry) => boolean {
  const since = parseTimeMicros(range.since ?? "") ?? Number.NEGATIVE_INFINITY;
  const until = parseTimeMicros(range.until ?? "") ?? Number.POSITIVE_INFINITY;
  return ({ agent, recordedAtMicros }) =>
    (range.agent ?? agent) === agent && recordedAtMicros >= since && recordedAtMicros < until;
}

export function* upTo(size: number): Generator<number> {
  for (let index = 0; index < size; index += 1) yield index;
}

/** Each matching entry, with all that bears on its action. One bit an entry keeps the memory small. */
function* wholeActions(
  source: Source,
  size: number,
  candidates: Iterable<Entry>,
  matches: (entry: Entry) => boolean,
): Generator<number> {
  const chosen = new Uint8Array(Math.ceil(size / 8));
  const expanded = new Uint8Array(chosen.length);
  for (const entry of candidates) {
    if (entry.index >= size || has(expanded, entry.index) || !matches(entry)) continue;
    const { actionId } = entry.event;
    const sharingId =
      actionId === undefined ? [entry] : source.find.action(actionId).filter(({ index }) => index < size);
    for (const { index, agent } of bearingOn(sharingId, entry.agent)) {
      add(chosen, index);
      if (agent === entry.agent) add(expanded, index);
    }
  }
  for (const index of upTo(size)) if (has(chosen, index)) yield index;
}

function has(bits: Uint8Array, index: number): boolean {
  return ((bits[Math.floor(index / 8)] ?? 0) & (1 << (index % 8))) !== 0;
}

function add(bits: Uint8Array, index: number): void {
  bits[Math.floor(index / 8)] = (bits[Math.floor(index / 8)] ?? 0) | (1 << (index % 8));
}
