import type { LedgerDetection } from "../../ledger/alerts/catalog.js";
import type { Entry } from "../../proto/entry.js";

/** One of the server's detections has fired. */
export interface Raising extends Pick<Entry, "agent" | "machine" | "person"> {
  readonly rule: LedgerDetection;
  /** What its repeats share. */
  readonly subject: string;
  /** The same whenever the same cause is read, so that another node or a restart adds no second note. */
  readonly occasion: string | number;
  readonly atMicros: number;
  readonly sessionId?: string | undefined;
  readonly actionIds: readonly string[];
}

/** A raising that belongs where its cause does. */
export function causedBy(entry: Entry, rule: LedgerDetection, own: Partial<Raising> = {}): Raising {
  const { agent, machine, person, index, recordedAtMicros, event } = entry;
  const { sessionId, actionId, relatedActionIds = [] } = event;
  return {
    rule,
    agent,
    machine,
    person,
    sessionId,
    subject: sessionId ?? actionId ?? String(index),
    occasion: index,
    atMicros: recordedAtMicros,
    actionIds: [...relatedActionIds, ...(actionId ? [actionId] : [])],
    ...own,
  };
}
