import { acknowledgementType, alertIn, severities } from "../../ledger/alerts/alert.js";
import { timeMicrosOf } from "../../proto/entry.js";
import { entryTable, type View } from "./table.js";

/** Each time that an alert was raised or repeated. */
export const alertNotes = entryTable({
  name: "alert_notes",
  columns: {
    log_index: "BIGINT",
    alert_id: "VARCHAR",
    rule: "VARCHAR",
    severity: "VARCHAR",
    explanation: "VARCHAR",
    agent: "VARCHAR",
    session_id: "VARCHAR",
    action_ids: "VARCHAR[]",
    machine_id: "VARCHAR",
    person_id: "VARCHAR",
    time: "TIMESTAMP",
    recorded_at: "TIMESTAMP",
  },
  rowsOfEntry(entry) {
    const note = alertIn(entry);
    if (!note) return [];
    const { id, rule, severity, explanation, actionIds } = note;
    const { index, agent, machine, person, recordedAtMicros, event } = entry;
    const place = { agent, session_id: event.sessionId, machine_id: machine, person_id: person };
    const times = { time: timeMicrosOf(entry), recorded_at: recordedAtMicros };
    return [{ log_index: index, alert_id: id, rule, severity, explanation, action_ids: actionIds, ...place, ...times }];
  },
});

/** A severity's place in SQL, from 1 for `low`. */
export const severityRank = (expression: string): string =>
  `list_position([${severities.map((one) => `'${one}'`).join(", ")}], ${expression})`;

const firstOf = (...columns: string[]): string =>
  columns.map((column) => `arg_min_null(${column}, log_index) AS ${column}`).join(", ");

/** One row for each alert, as `alertsOf` gives it. */
export const alerts: View = {
  name: "alerts",
  select: `
    WITH raised AS (
      SELECT alert_id, ${firstOf("rule", "explanation", "agent", "session_id", "machine_id", "person_id")},
        arg_max(severity, ${severityRank("severity")}) AS severity,
        flatten(list(coalesce(action_ids, []) ORDER BY log_index)) AS cited, count(*) AS count,
        arg_min(time, log_index) AS raised_at, arg_max(time, log_index) AS last_raised_at,
        max(recorded_at) AS last_recorded_at, min(log_index) AS first_log_index, max(log_index) AS last_log_index
      FROM alert_notes GROUP BY ALL
    ), seen AS (
      SELECT body ->> 'id' AS alert_id, max(log_index) AS seen_index, max(recorded_at) AS acknowledged_at,
        arg_max(body ->> 'by', log_index) AS acknowledged_by
      FROM records WHERE type = '${acknowledgementType}' GROUP BY ALL
    )
    SELECT alert_id, rule, severity, CASE WHEN seen_index > last_log_index THEN 'acknowledged' ELSE 'open' END AS state,
      explanation, agent, session_id, list_filter(cited, lambda id, place: list_position(cited, id) = place) AS action_ids,
      machine_id, person_id, count, raised_at, last_raised_at, last_recorded_at, acknowledged_at, acknowledged_by,
      first_log_index, last_log_index
    FROM raised LEFT JOIN seen USING (alert_id)`,
};
