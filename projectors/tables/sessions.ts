import type { View } from "./table.js";

/** One row for each session, with the figures and the verdict of `judgeSession`. A test holds the two together. */
export const sessions: View = {
  name: "sessions",
  select: `
    WITH seen AS (
      SELECT session_id, arg_min(agent, log_index) AS agent, min(time) AS started_at, max(time) AS last_event_at,
        count(*) AS events, arg_min(machine_id, log_index) AS machine_id, arg_min(person_id, log_index) AS person_id
      FROM events WHERE session_id IS NOT NULL GROUP BY ALL
    ), judged AS (
      SELECT session_id, count(*) AS actions,
        count(*) FILTER (verdict = 'verified') AS verified,
        count(*) FILTER (verdict = 'partial') AS partial,
        count(*) FILTER (verdict = 'fail_closed') AS fail_closed,
        count(*) FILTER (state = 'denied') AS denials,
        arg_min(project, first_log_index) AS project
      FROM actions GROUP BY ALL
    ), used AS (
      SELECT session_id, count(*) AS model_calls, sum(input_tokens)::BIGINT AS input_tokens,
        sum(output_tokens)::BIGINT AS output_tokens, sum(cost_usd) AS cost_usd
      FROM llm_calls GROUP BY ALL
    ), missed AS (
      SELECT session_id, count(*) AS gaps FROM tool_coverage WHERE gap GROUP BY ALL
    ), noted AS (
      SELECT session_id, count(DISTINCT alert_id) AS alerts FROM alert_notes GROUP BY ALL
    )
    SELECT session_id, agent, started_at, last_event_at, events,
      coalesce(actions, 0) AS actions, coalesce(verified, 0) AS verified,
      coalesce(judged.partial, 0) AS partial, coalesce(fail_closed, 0) AS fail_closed,
      CASE WHEN fail_closed > 0 THEN 'fail_closed' WHEN judged.partial > 0 OR gaps > 0 THEN 'partial'
        ELSE 'verified' END AS verdict,
      project, coalesce(gaps, 0) AS gaps, coalesce(denials, 0) AS denials, coalesce(noted.alerts, 0) AS alerts,
      coalesce(model_calls, 0) AS model_calls, input_tokens, output_tokens, cost_usd, machine_id, person_id
    FROM seen LEFT JOIN judged USING (session_id) LEFT JOIN used USING (session_id)
      LEFT JOIN missed USING (session_id) LEFT JOIN noted USING (session_id)`,
};
