import type { View } from "./table.js";
import { installsSql } from "./tool-coverage.js";

/**
 * For each agent and source, the stretches in which capture was shown to be `working` or `blind`.
 * Silence shows neither, so a working stretch ends at its last sign, and breaks at 15 minutes without one.
 */
export const captureTimeline: View = {
  name: "capture_timeline",
  select: `
    WITH installs AS (${installsSql}),
    signs (agent, source, state, cause, time) AS (
      SELECT agent, channel, 'working', NULL, time FROM events WHERE channel IN ('hook', 'gateway', 'wrapper')
      UNION ALL
      SELECT agent, CASE WHEN gap THEN 'hook' ELSE 'gateway' END, 'blind',
        CASE WHEN gap THEN 'coverage_gap' ELSE 'unrequested_call' END, time
      FROM tool_coverage WHERE gap OR coverage = 'unrequested'
      UNION ALL
      SELECT agent, 'hook', 'blind', 'hook_removed', until FROM installs WHERE ended_by = 'removed'
      UNION ALL
      SELECT agent, 'hook', 'blind', body ->> '$.reasons[0]', recorded_at
      FROM records JOIN installs ON lease_id = (body ->> 'leaseId')
      WHERE type = 'hook_health' AND (body ->> 'state') = 'fail_closed'
      UNION ALL
      SELECT split_part(body ->> 'item', '.', 4), 'spool', 'blind', 'spool_gap', recorded_at
      FROM records WHERE type = 'spool_gap'
    ), marked AS (
      SELECT *, lag(state) OVER lane IS DISTINCT FROM state OR lag(cause) OVER lane IS DISTINCT FROM cause
        OR (state = 'working' AND time - lag(time) OVER lane > INTERVAL 15 MINUTE) AS starts,
        row_number() OVER lane AS place
      FROM signs WINDOW lane AS (PARTITION BY agent, source ORDER BY time, state DESC, cause)
    ), stretches AS (
      SELECT agent, source, state, cause, stretch, min(time) AS started_at, max(time) AS last_sign_at, count(*) AS signs
      FROM (SELECT *, sum(starts::INTEGER) OVER (PARTITION BY agent, source ORDER BY place) AS stretch FROM marked)
      GROUP BY ALL
    )
    SELECT agent, source, state, cause, started_at,
      CASE WHEN state = 'working' THEN last_sign_at
        ELSE lead(started_at) OVER (PARTITION BY agent, source ORDER BY stretch) END AS ended_at,
      signs
    FROM stretches ORDER BY agent, source, stretch`,
};
