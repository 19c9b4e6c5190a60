// The list that `ledger alerts` and Watch's inbox both show. This file is pure, so the page can use it.
import type { Alert, Severity } from "../../ledger/alerts/alert.js";
import type { Query } from "../sql/query.js";
import { severityRank } from "../tables/alerts.js";

export interface AlertFilters {
  /** The start of an id. */
  readonly id?: string | undefined;
  readonly since?: string | undefined;
  readonly minSeverity?: Severity | undefined;
  readonly state?: string | undefined;
  readonly rule?: string | undefined;
  readonly agent?: string | undefined;
  readonly personId?: string | undefined;
  readonly sessionId?: string | undefined;
  /** Of any of these sessions. */
  readonly sessionIds?: readonly string[] | undefined;
  /** That cite any of these actions. */
  readonly actionIds?: readonly string[] | undefined;
  readonly limit: number;
  readonly offset?: number | undefined;
}

export interface AlertRow extends Alert {
  readonly acknowledgedAt: string | null;
  readonly acknowledgedBy: string | null;
}

/** The most recently raised come first. */
export function alertsQuery({ limit, offset = 0, ...filters }: AlertFilters): Query {
  const tests: readonly (readonly [string | undefined, (value: string) => string])[] = [
    [filters.id, (value) => `starts_with(alert_id, ${value})`],
    [filters.since, (value) => `last_recorded_at >= ${value}::TIMESTAMPTZ`],
    [filters.minSeverity, (value) => `${severityRank("severity")} >= ${severityRank(`${value}::VARCHAR`)}`],
    [filters.state, (value) => `state = ${value}`],
    [filters.rule, (value) => `rule = ${value}`],
    [filters.agent, (value) => `agent = ${value}`],
    [filters.personId, (value) => `person_id = ${value}`],
    [filters.sessionId, (value) => `session_id = ${value}`],
    [filters.sessionIds?.join("\n"), (value) => `session_id IN (SELECT unnest(string_split(${value}, chr(10))))`],
    [filters.actionIds?.join("\n"), (value) => `list_has_any(action_ids, string_split(${value}, chr(10)))`],
  ];
  const given = tests.flatMap(([value, test]) => (value ? [{ value, test }] : []));
  return {
    sql: `
      SELECT alert_id AS id, rule, severity, state, explanation, agent, session_id AS "sessionId", action_ids AS "actionIds",
        machine_id AS "machineId", person_id AS "personId", count, raised_at AS "raisedAt", last_raised_at AS "lastRaisedAt",
        acknowledged_at AS "acknowledgedAt", acknowledged_by AS "acknowledgedBy"
      FROM alerts WHERE ${["true", ...given.map(({ test }, place) => test(`$${place + 1}`))].join(" AND ")}
      ORDER BY last_log_index DESC LIMIT ${Math.trunc(limit)} OFFSET ${Math.trunc(offset)}`,
    parameters: given.map(({ value }) => value),
  };
}
