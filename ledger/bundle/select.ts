import type { Entry } from "../../proto/entry.js";
import { numberOf } from "../../proto/fields.js";
import { evidence } from "../../proto/generated/wire.js";
import { parseTimeMicros } from "../../proto/time.js";
import { alertsOf } from "../alerts/alert.js";
import { sessionEntries } from "../coverage/client-sessions.js";
import type { Evidence } from "../evidence.js";
import type { Log } from "../log/log.js";
import { bearingOn } from "../verify/report.js";
import { selectCommit } from "./commit-selection.js";
import { IndexSet } from "./index-set.js";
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
      // A machine could cite another's action ids in its alert, so only entries from the alert's own machine are taken.
      const cited = (alert?.actionIds ?? [])
        .flatMap((id) => source.find.action(id))
        .filter(({ index, machine = null }) => index < size && machine === alert?.machineId);
      return alert
        ? [...new Set([...own, ...cited].map(({ index }) => index))].sort((left, right) => left - right)
        : [];
    }
    case "session":
      if (question.withCoverage) return selectSession(source, question.sessionId);
      return wholeActions(source, size, indexesOf(sessionEntries(source.find, question.sessionId, size)));
    case "range":
      return wholeActions(source, size, inRange(source.log, size, question));
    case "sample":
      return wholeActions(source, size, drawActions(source.log, question.size, question.count, within(question)));
    case "absence":
      return selectEntries(source, { type: "action", actionId: question.actionId }, size);
    case "commit":
      return selectCommit(source, question.sessionIds);
    case "sql":
      return [];
  }
}

function within(range: Range): (entry: Pick<Entry, "agent" | "recordedAtMicros">) => boolean {
  const since = parseTimeMicros(range.since ?? "") ?? Number.NEGATIVE_INFINITY;
  const until = parseTimeMicros(range.until ?? "") ?? Number.POSITIVE_INFINITY;
  return ({ agent, recordedAtMicros }) =>
    (range.agent ?? agent) === agent && recordedAtMicros >= since && recordedAtMicros < until;
}

export function* upTo(size: number): Generator<number> {
  for (let index = 0; index < size; index += 1) yield index;
}

/** It decodes no event, since a range asks only whose an entry is and when it was recorded. */
function* inRange(log: Log, size: number, range: Range): Generator<number> {
  const matches = within(range);
  for (let index = 0; index < size; index += 1) {
    const { agent, recordedAtMicros } = evidence.v1.Entry.decode(log.leaf(index));
    if (matches({ agent, recordedAtMicros: numberOf(recordedAtMicros) })) yield index;
  }
}

function* indexesOf(entries: Iterable<Entry>): Generator<number> {
  for (const { index } of entries) yield index;
}

/**
 * The matching entries, with all that bears on their actions. Usually every entry of an action matches, and there is
 * nothing to add. So an action is read whole only if the index lists an entry of it that did not match.
 */
function wholeActions({ log, find }: Source, size: number, matching: Iterable<number>): Iterable<number> {
  const [matched, listed, chosen] = [new IndexSet(size), new IndexSet(size), new IndexSet(size)];
  for (const index of matching) {
    if (index >= size) continue;
    matched.add(index);
    chosen.add(index);
    const actionId = listed.has(index) ? undefined : log.entry(index).event.actionId;
    if (actionId !== undefined) for (const other of find.actionCandidates(actionId)) listed.add(other);
  }
  for (const index of listed) {
    const actionId = matched.has(index) ? undefined : log.entry(index).event.actionId;
    if (actionId === undefined) continue;
    const sharingId = find.action(actionId).filter((entry) => entry.index < size);
    const agents = new Set(sharingId.filter((entry) => matched.has(entry.index)).map((entry) => entry.agent));
    for (const agent of agents) for (const entry of bearingOn(sharingId, agent)) chosen.add(entry.index);
    for (const entry of sharingId) listed.delete(entry.index);
  }
  return chosen;
}
