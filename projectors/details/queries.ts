// The queries behind `ledger sessions` and `ledger search`. They are pure, so Watch asks the very same.
import { idleCauses } from "../../ledger/details/outcomes.js";
import type { Query } from "../sql/query.js";
import { partsTable, usesTable } from "./schema.js";

export interface Page {
  readonly limit: number;
  readonly offset?: number | undefined;
}

export interface SessionFilter extends Page {
  readonly agent?: string | undefined;
  /** An ISO time. The session had an entry then or later. */
  readonly since?: string | undefined;
  readonly verdict?: string | undefined;
  readonly personId?: string | undefined;
  readonly machineId?: string | undefined;
  /** Found, in any case, in the session's id, agent or project, or in any of its details. */
  readonly text?: string | undefined;
  /** False for a reader who may not have details. Their columns are then null. */
  readonly details: boolean;
}

/** The index of each entry whose details hold the text `$1`. */
const hitsSql = `
  SELECT log_index FROM ${partsTable}
  WHERE contains(lower(summary), lower($1)) OR contains(lower(command), lower($1)) OR contains(lower(prompt), lower($1))
  UNION ALL
  SELECT log_index FROM ${usesTable} WHERE contains(lower(value), lower($1)) OR contains(lower(subject), lower($1))`;

const detailsOfPage = `,
  told AS (
    SELECT session_id, arg_min(prompt, (parts.time, log_index)) AS first_prompt,
      arg_min({cwd: cwd, repository: repository, branch: branch}, (parts.time, log_index)) FILTER (cwd IS NOT NULL) AS place
    FROM ${partsTable} JOIN (FROM events SEMI JOIN page USING (session_id)) USING (log_index) GROUP BY ALL
  ), changed AS (
    SELECT files.session_id, count(DISTINCT path) AS files_changed
    FROM files JOIN (FROM actions SEMI JOIN page USING (session_id)) USING (agent, action_id)
    WHERE access <> 'read' AND state <> 'denied' AND (state <> 'failed' OR source = 'observed')
      AND coalesce(cause, '') NOT IN (${idleCauses.map((cause) => `'${cause}'`)})
    GROUP BY ALL
  ), more AS (
    SELECT session_id, first_prompt, unnest(place), coalesce(files_changed, 0) AS files_changed
    FROM told LEFT JOIN changed USING (session_id)
  )`;

const noDetails = `,
  more AS (
    SELECT session_id, NULL AS first_prompt, NULL AS cwd, NULL AS repository, NULL AS branch, NULL AS files_changed FROM page
  )`;

/** Sessions, the most recently active first. */
export function sessionsQuery(filter: SessionFilter): Query {
  const { agent, since, verdict, personId, machineId, text, details, limit, offset = 0 } = filter;
  const inDetails = `OR session_id IN (SELECT session_id FROM events SEMI JOIN (${hitsSql}) USING (log_index))`;
  const sql = `
    WITH page AS MATERIALIZED (
      FROM sessions
      WHERE ($1::VARCHAR IS NULL OR contains(lower(concat_ws(' ', session_id, agent, project)), lower($1)) ${details && text ? inDetails : ""})
        AND ($2::VARCHAR IS NULL OR session_id IN (SELECT session_id FROM events WHERE agent = $2))
        AND ($3::TIMESTAMP IS NULL OR last_event_at >= $3::TIMESTAMP) AND ($4::VARCHAR IS NULL OR verdict = $4)
        AND ($7::VARCHAR IS NULL OR person_id = $7) AND ($8::VARCHAR IS NULL OR machine_id = $8)
      ORDER BY last_event_at DESC, session_id LIMIT $5::BIGINT OFFSET $6::BIGINT
    )${details ? detailsOfPage : noDetails}
    SELECT session_id AS "sessionId", agent, person_id AS "personId", machine_id AS "machineId", project, cwd, repository, branch, first_prompt AS "firstPrompt",
      started_at AS "startedAt", last_event_at AS "endedAt", epoch_ms(last_event_at - started_at) AS "durationMs",
      actions, model_calls AS "modelCalls", input_tokens AS "inputTokens", output_tokens AS "outputTokens",
      cost_usd AS "costUsd", files_changed AS "filesChanged", denials, alerts, gaps, verdict
    FROM page LEFT JOIN more USING (session_id) ORDER BY last_event_at DESC, session_id`;
  const parameters = [
    text || null,
    agent ?? null,
    since ?? null,
    verdict ?? null,
    String(limit),
    String(offset),
    personId ?? null,
    machineId ?? null,
  ];
  return { sql, parameters };
}

export interface SearchFilter extends Page {
  readonly text: string;
  readonly agent?: string | undefined;
  readonly since?: string | undefined;
  readonly sessionId?: string | undefined;
}

/** The actions and prompts whose details hold a text, in any case, newest first. */
export function searchQuery({ text, agent, since, sessionId, limit, offset = 0 }: SearchFilter): Query {
  const ofWhom = `
    AND log_index IN (
      SELECT log_index FROM events
      WHERE ($2::VARCHAR IS NULL OR agent = $2) AND ($3::VARCHAR IS NULL OR $3 IN (session_id, client_session_id)))`;
  const sql = `
    WITH newest AS MATERIALIZED (
      SELECT log_index, time FROM ${partsTable}
      WHERE log_index IN (${hitsSql}) AND ($4::TIMESTAMP IS NULL OR time >= $4::TIMESTAMP)
        ${agent || sessionId ? ofWhom : "AND $2::VARCHAR IS NULL AND $3::VARCHAR IS NULL"}
      ORDER BY time DESC, log_index DESC LIMIT $5::BIGINT OFFSET $6::BIGINT
    ), page AS MATERIALIZED (
      SELECT agent, session_id, action_id, any_value(person_id) AS person, max(log_index) AS log_index, min(newest.time) AS time,
        arg_max(summary, log_index) AS summary, any_value(prompt) AS prompt, arg_max(command, log_index) AS command
      FROM newest JOIN events USING (log_index) JOIN ${partsTable} USING (log_index)
      GROUP BY agent, session_id, action_id, CASE WHEN action_id IS NULL THEN log_index END
    ), asked AS (
      -- An observed file is in a note's part, and its call's summary in the request's.
      SELECT agent, action_id, arg_max(summary, log_index) AS own_summary, arg_max(command, log_index) AS own_command
      FROM ${partsTable} JOIN (FROM events WHERE action_id IN (SELECT action_id FROM page WHERE summary IS NULL)) USING (log_index)
      GROUP BY ALL
    ), uses AS (
      SELECT log_index, list(DISTINCT concat_ws(' ', value, subject)) AS matched FROM ${usesTable} SEMI JOIN page USING (log_index)
      WHERE contains(lower(concat_ws(' ', value, subject)), lower($1)) GROUP BY ALL
    )
    SELECT CASE WHEN action_id IS NULL THEN 'prompt' ELSE 'action' END AS type, page.time, agent, page.person AS "personId",
      page.session_id AS "sessionId", action_id AS "actionId", name, state, verdict,
      coalesce(summary, own_summary) AS summary, coalesce(command, own_command) AS command, prompt,
      list_sort(coalesce(matched, [])) AS matched
    FROM page LEFT JOIN (FROM actions WHERE action_id IN (SELECT action_id FROM page)) USING (agent, action_id)
      LEFT JOIN asked USING (agent, action_id) LEFT JOIN uses USING (log_index)
    ORDER BY page.time DESC, log_index DESC`;
  return { sql, parameters: [text, agent ?? null, sessionId ?? null, since ?? null, String(limit), String(offset)] };
}
