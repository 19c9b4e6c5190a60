import { codeMode, missedCause } from "../../ledger/coverage/coverage.js";
import type { View } from "./table.js";

/** Each stretch of time for which a hook was installed, as `hookInstallFold` has them. */
export const installsSql = `
  SELECT * FROM (
    SELECT terms ->> 'change' AS change, terms ->> 'agent' AS agent, terms ->> 'provider' AS provider,
      terms ->> 'leaseId' AS lease_id, machine_id, log_index, recorded_at AS since,
      lead(recorded_at) OVER place AS until, lead(terms ->> 'change') OVER place AS ended_by
    FROM (
      SELECT log_index, recorded_at, machine_id, split_part(body ->> 'signed', chr(10), 2) AS terms
      FROM records WHERE type = 'hook_install'
    ) WINDOW place AS (PARTITION BY terms ->> 'id', machine_id ORDER BY log_index)
  ) WHERE change = 'installed'`;

const isScript = `adapter = '${codeMode.adapter}' AND name IN (${codeMode.tools.map((tool) => `'${tool}'`)})`;

/** The rules of ledger/coverage/coverage.ts, for every session at once. */
export const toolCoverage: View = {
  name: "tool_coverage",
  select: `
    WITH installs AS (${installsSql}),
    asked AS (
      SELECT *, row_number() OVER (PARTITION BY session_id, client_session_id, call_id, comparable ORDER BY log_index, ordinal) AS nth
      FROM (
        SELECT * REPLACE (comparable AND NOT coalesce(${isScript}, false) AS comparable)
        FROM tool_requests QUALIFY log_index = min(log_index) OVER (PARTITION BY agent, event_id)
      ) SEMI JOIN (FROM actions WHERE state = 'completed') USING (agent, action_id)
    ), seen AS (
      SELECT actions.*, events.time,
        row_number() OVER (PARTITION BY actions.session_id, actions.client_session_id, call_id ORDER BY first_log_index) AS nth
      FROM actions JOIN events ON log_index = first_log_index
      WHERE channel IN ('hook', 'aep') AND actions.kind = 'tool'
    ), hooked AS (
      SELECT log_index FROM (
        SELECT log_index, adapter, time, agent FROM asked UNION
        SELECT log_index, adapter, time, hooks.agent
        FROM asked JOIN (SELECT DISTINCT session_id, client_session_id, agent FROM seen) AS hooks
          ON asked.session_id = hooks.session_id AND asked.client_session_id IS NOT DISTINCT FROM hooks.client_session_id
      ) AS reply JOIN (SELECT log_index, machine_id FROM events) AS sender USING (log_index) SEMI JOIN installs
      ON installs.agent = reply.agent AND installs.machine_id IS NOT DISTINCT FROM sender.machine_id
        AND provider = adapter AND since <= time AND time < coalesce(until, 'infinity')
    ), calls AS (
      SELECT coalesce(asked.agent, seen.agent) AS agent, coalesce(asked.session_id, seen.session_id) AS session_id,
        coalesce(asked.call_id, seen.call_id) AS call_id,
        CASE WHEN asked.agent IS NULL THEN seen.name ELSE asked.name END AS name,
        CASE
          WHEN comparable AND seen.agent IS NOT NULL THEN 'corroborated'
          WHEN comparable THEN 'unobserved'
          WHEN NOT starts_with(seen.call_id, '${codeMode.callPrefix}') AND coalesce(seen.client_session_id, seen.session_id) IN (
            SELECT coalesce(client_session_id, session_id) FROM events WHERE channel = 'gateway' AND phase <> 'note'
          ) THEN 'unrequested'
          ELSE 'not_comparable'
        END AS coverage,
        asked.action_id AS llm_action_id, seen.action_id, coalesce(asked.time, seen.time) AS time,
        coalesce(asked.log_index IN (FROM hooked), false) AS hooked
      FROM asked FULL JOIN seen ON asked.session_id = seen.session_id AND asked.nth = seen.nth
        AND asked.client_session_id IS NOT DISTINCT FROM seen.client_session_id
        AND CASE WHEN comparable THEN asked.call_id END = seen.call_id
    ), checked AS (
      SELECT * EXCLUDE (hooked), coverage = 'unobserved' AND hooked AS gap FROM calls
    )
    FROM checked UNION ALL
    SELECT agent, session_id, call_id, name, 'unobserved', NULL, action_id, requested_at, true FROM actions
    SEMI JOIN (SELECT log_index FROM events WHERE channel = 'import' AND cause = '${missedCause}') ON log_index = first_log_index
    ANTI JOIN (FROM checked WHERE gap OR action_id IS NOT NULL) USING (session_id, call_id)`,
};
