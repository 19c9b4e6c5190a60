// An alert's entries as OCSF Detection Findings: its first note creates one, and each repeat or acknowledgement updates it.
import { alertsOf, isAcknowledgement, severities } from "../../ledger/alerts/alert.js";
import type { Entry } from "../../proto/entry.js";

const classUid = 2004;

/** `all` are the entries with the alert's id. Nothing if this entry is not one of an alert's. */
export function detectionFinding(entry: Entry, all: readonly Entry[]): object | undefined {
  const upToHere = all.filter(({ index }) => index <= entry.index);
  const [alert] = alertsOf(upToHere);
  if (!alert) return undefined;
  const { id, rule, severity, explanation, agent, sessionId, machineId, personId, actionIds, count, state } = alert;
  const [activityId, activity] = count === 1 && !isAcknowledgement(entry) ? [1, "Create"] : [2, "Update"];
  const [statusId, status] = state === "open" ? [1, "New"] : [2, "In Progress"];
  return {
    category_uid: 2,
    category_name: "Findings",
    class_uid: classUid,
    class_name: "Detection Finding",
    activity_id: activityId,
    activity_name: activity,
    type_uid: classUid * 100 + activityId,
    // OCSF's scale has Informational at 1, and then ours.
    severity_id: severities.indexOf(severity) + 2,
    severity: severity.charAt(0).toUpperCase() + severity.slice(1),
    status_id: statusId,
    status,
    is_alert: !isAcknowledgement(entry),
    count,
    message: explanation,
    finding_info: {
      uid: id,
      title: rule,
      desc: explanation,
      analytic: { name: rule, type_id: 1, type: "Rule" },
      first_seen_time: Date.parse(alert.raisedAt),
      last_seen_time: Date.parse(alert.lastRaisedAt),
      related_events: actionIds.map((uid) => ({ uid })),
    },
    evidences: [
      {
        actor: {
          app_name: agent,
          session: sessionId ? { uid: sessionId } : undefined,
          user: personId ? { uid: personId } : undefined,
        },
        device: machineId ? { uid: machineId, type_id: 0 } : undefined,
      },
    ],
  };
}
