// What a reader needs in order to judge a commit: its sessions, and the records of their approvals and people.
import type { Entry } from "../../proto/entry.js";
import { ledgerAgent } from "../../proto/ids.js";
import { approversIn } from "../approvals/approvers.js";
import type { Evidence } from "../evidence.js";
import { teamFold } from "../state/machines.js";
import { foldRecords } from "../state/record.js";
import { selectSession } from "./session-selection.js";

export function selectCommit(source: Pick<Evidence, "log" | "find">, sessionIds: readonly string[]): number[] {
  const { log, find } = source;
  const own = [...new Set(sessionIds.flatMap((id) => selectSession(source, id)))].map((index) => log.entry(index));
  const recordsOf = (ids: readonly (string | undefined)[]): Entry[] =>
    [...new Set(ids)].flatMap((id) => (id ? find.action(id) : [])).filter(({ agent }) => agent === ledgerAgent);
  const approvals = recordsOf(own.map(({ event }) => event.decision?.approvalId));
  const voters = own.flatMap((entry) => approversIn([entry]) ?? []);
  const people = foldRecords(teamFold, recordsOf([...own.map(({ person }) => person), ...voters])).people.values();
  const indexes = [...own, ...approvals, ...people].map(({ index }) => index);
  return [...new Set(indexes)].sort((left, right) => left - right);
}
