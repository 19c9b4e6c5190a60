// The query behind `ledger actions`, on the ledger's own home and for its joined machines.
import type { ActionFilter } from "../../ledger/lifecycle/action-filter.js";
import type { Query } from "./query.js";

export function actionsQuery(
  filter: ActionFilter,
  by: { person?: string | undefined; machine?: string | undefined },
): Query {
  const { agent, session, since, verdict, state, paths, host, limit } = filter;
  const parameters: string[] = [];
  const value = (given: string | number): string => `$${parameters.push(String(given))}::VARCHAR`;
  const among = (table: string, test: string): string =>
    `(agent, action_id) IN (SELECT (agent, action_id) FROM ${table} WHERE ${test})`;
  const conditions = [
    by.person !== undefined && `person_id = ${value(by.person)}`,
    by.machine !== undefined && `machine_id = ${value(by.machine)}`,
    agent !== undefined && `agent = ${value(agent)}`,
    session !== undefined && `${value(session)} IN (session_id, client_session_id)`,
    since !== undefined && `coalesce(requested_at, recorded_at) >= ${value(since)}::TIMESTAMP`,
    verdict !== undefined && `verdict = ${value(verdict)}`,
    state !== undefined && `state = ${value(state)}`,
    paths !== undefined &&
      among("files", paths.map((path) => `path || '/' GLOB ${value(`${path.replaceAll("[", "[[]")}/*`)}`).join(" OR ")),
    host !== undefined && among("hosts", `ends_with('.' || host, '.' || lower(${value(host)}))`),
  ];
  const sql = `
    SELECT action_id AS "actionId", agent, session_id AS "sessionId", kind, name, state, verdict, reasons, trust,
      requested_at AS "requestedAt", duration_ms AS "durationMs", recorded_at AS "recordedAt",
      machine_id AS "machineId", person_id AS "personId"
    FROM actions WHERE ${conditions.filter(Boolean).join(" AND ") || "true"}
    ORDER BY coalesce(requested_at, recorded_at) DESC, first_log_index DESC LIMIT ${value(limit)}::BIGINT`;
  return { sql, parameters };
}
