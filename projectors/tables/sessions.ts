import { clientSessionCause } from "../../ledger/coverage/client-sessions.js";
import type { View } from "./table.js";

/** As in `verify --session`, a run's session takes in those that its clients named. */
export const sessions: View = {
  name: "sessions",
  select: `
    WITH seen AS (
      SELECT session_id, agent, min(time) AS started_at, max(time) AS last_event_at, count(*) AS events
      FROM events WHERE session_id IS NOT NULL GROUP BY ALL
    ), members AS (
      SELECT session_id, session_id AS member FROM seen UNION
      SELECT session_id, name FROM events WHERE channel = 'gateway' AND cause = '${clientSessionCause}'
    ), judged AS (
      SELECT members.session_id, agent, count(*) AS actions,
        count(*) FILTER (verdict = 'verified') AS verified,
        count(*) FILTER (verdict = 'partial') AS partial,
        count(*) FILTER (verdict = 'fail_closed') AS fail_closed
      FROM actions JOIN members ON member = actions.session_id GROUP BY ALL
    )
    SELECT seen.*, coalesce(actions, 0) AS actions, coalesce(verified, 0) AS verified,
      coalesce(judged.partial, 0) AS partial, coalesce(fail_closed, 0) AS fail_closed,
      CASE WHEN fail_closed > 0 THEN 'fail_closed'
        WHEN judged.partial > 0 OR session_id IN (
          SELECT session_id FROM members WHERE member IN (SELECT session_id FROM tool_coverage WHERE gap)
        ) THEN 'partial'
        ELSE 'verified' END AS verdict
    FROM seen LEFT JOIN judged USING (session_id, agent)`,
};
