// An alert is one or more security notes that share its id as their action id. docs/reference/formats.md describes them.
// This file is pure, so a browser reads alerts with it too.
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { boundedName, type Event } from "../../proto/event.js";
import { ledgerAgent } from "../../proto/ids.js";
import { isoTime } from "../../proto/time.js";
import { grouped } from "../grouped.js";
import { recordEvent } from "../state/record.js";

/** From least to most. */
export const severities = ["low", "medium", "high", "critical"] as const;
export type Severity = (typeof severities)[number];

export const alertIdPattern = /^alr_[0-9a-f]{32}$/;
export const maxCited = 16;
/** The type of the record that acknowledges an alert. */
export const acknowledgementType = "alert_ack";
/** Who acknowledged an alert with a command in the ledger's own home, where nobody signs in. */
export const homeHolder = "operator";

/** What one note says: the first raising of an alert, or a repeat. */
export interface AlertNote {
  readonly id: string;
  readonly rule: string;
  readonly severity: Severity;
  /** One sentence from the rule. It quotes no input. */
  readonly explanation: string;
  readonly actionIds: readonly string[];
}

export interface Alert extends AlertNote {
  readonly agent: string;
  readonly sessionId: string | null;
  readonly machineId: string | null;
  readonly personId: string | null;
  /** A repeat opens an acknowledged alert again. */
  readonly state: "open" | "acknowledged";
  /** How many notes it has. */
  readonly count: number;
  readonly raisedAt: string;
  readonly lastRaisedAt: string;
}

export function isAtLeast(severity: Severity, least: Severity): boolean {
  return severities.indexOf(severity) >= severities.indexOf(least);
}

/** `occasion` tells this note from the alert's others, and makes sending it again a repeat. */
export function alertEvent(
  { id, rule, severity, explanation, actionIds }: AlertNote,
  occasion: string | number,
  where: Pick<Event, "sessionId" | "timeMicros" | "project">,
): Event {
  return {
    ...where,
    id: `${id}.${occasion}`,
    kind: "security",
    phase: "note",
    actionId: id,
    cause: `alert:${severity}:${rule}`,
    name: boundedName(explanation),
    relatedActionIds: [...new Set(actionIds)].slice(-maxCited),
  };
}

/** Only an edge's hooks and the ledger itself raise alerts, so an SDK's note is never taken for one. */
export function alertIn({ channel, event }: Pick<Entry, "channel" | "event">): AlertNote | undefined {
  if (event.kind !== "security" || event.phase !== "note" || (channel !== "hook" && channel !== "ledger"))
    return undefined;
  const { actionId: id = "", cause = "", name: explanation = "", relatedActionIds: actionIds = [] } = event;
  const [type, given, rule] = cause.split(":");
  const severity = severities.find((one) => one === given);
  return type === "alert" && severity && rule && alertIdPattern.test(id)
    ? { id, rule, severity, explanation, actionIds }
    : undefined;
}

export function requireAlert(entries: readonly Entry[], id: string): Alert {
  const [alert] = alertsOf(entries);
  if (alert) return alert;
  throw new LedgerError("not_found", `no alert has the id ${id.slice(0, 64)}. "ledger alerts" lists them.`);
}

/** `by` is the id of the person who signed in, or `homeHolder`. */
export function acknowledgementEvent(id: string, by: string): Event {
  return { ...recordEvent(acknowledgementType, { id, by }), actionId: id };
}

export function isAcknowledgement({ agent, event }: Entry): boolean {
  return agent === ledgerAgent && event.record?.type === acknowledgementType;
}

/** The alerts among entries in log order, oldest first. A test checks that the SQL view `alerts` agrees with this. */
export function alertsOf(entries: readonly Entry[]): Alert[] {
  const bearing = entries.filter((entry) => alertIn(entry) !== undefined || isAcknowledgement(entry));
  return [...grouped(bearing, ({ event }) => event.actionId ?? "").values()].flatMap((own) => {
    const raisings = own.filter((entry) => !isAcknowledgement(entry));
    const notes = raisings.flatMap((entry) => alertIn(entry) ?? []);
    const [first, note, last] = [raisings[0], notes[0], raisings.at(-1)];
    if (!first || !note || !last) return [];
    return {
      ...note,
      severity: severities.findLast((one) => notes.some(({ severity }) => severity === one)) ?? note.severity,
      actionIds: [...new Set(notes.flatMap(({ actionIds }) => actionIds))],
      agent: first.agent,
      sessionId: first.event.sessionId ?? null,
      machineId: first.machine ?? null,
      personId: first.person ?? null,
      state: own.at(-1) === last ? "open" : "acknowledged",
      count: notes.length,
      raisedAt: isoTime(timeMicrosOf(first)),
      lastRaisedAt: isoTime(timeMicrosOf(last)),
    };
  });
}
