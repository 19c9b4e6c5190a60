import type { View } from "./table.js";

/** One row for each place with a hook. SQL cannot see a settings file, so drift shows once an edge or `hooks health` has logged it. */
export const hookHealth: View = {
  name: "hook_health",
  select: `
    WITH changes AS (
      SELECT log_index, recorded_at, machine_id, split_part(body ->> 'signed', chr(10), 2) AS terms FROM records WHERE type = 'hook_install'
    ), installs AS (
      SELECT terms ->> 'id' AS install_id, machine_id, arg_max(terms ->> 'change', log_index) = 'removed' AS removed,
        arg_max(terms, log_index) FILTER ((terms ->> 'change') = 'installed') AS newest,
        max(recorded_at) FILTER ((terms ->> 'change') = 'installed') AS installed_at
      FROM changes GROUP BY ALL
    ), checks AS (
      SELECT body ->> 'leaseId' AS lease_id, arg_max(body ->> '$.reasons[*]', log_index) AS found, max(recorded_at) AS changed_at
      FROM records WHERE type = 'hook_health' GROUP BY ALL
    ), leases AS (
      SELECT coalesce(body ->> '$.lease.id', body ->> 'id') AS lease_id, bool_or((body ->> 'change') = 'revoked') AS revoked,
        max(coalesce(body ->> '$.lease.expiresAt', body ->> 'expiresAt')::BIGINT) AS expires_at
      FROM records WHERE type = 'lease' GROUP BY ALL
    ), seen AS (
      SELECT lease_id, max(time) AS last_event_at, max(log_index) AS last_log_index FROM events WHERE channel = 'hook' GROUP BY ALL
    ), judged AS (
      SELECT *, CASE WHEN removed THEN [] ELSE list_sort(list_distinct(coalesce(found, []) ||
        [CASE WHEN revoked THEN 'lease_revoked' WHEN expires_at <= epoch_ms(now()) THEN 'lease_expired' END])) END AS reasons
      FROM (SELECT *, newest ->> 'leaseId' AS lease_id FROM installs)
      LEFT JOIN checks USING (lease_id) LEFT JOIN leases USING (lease_id) LEFT JOIN seen USING (lease_id)
    )
    SELECT install_id, newest ->> 'agent' AS agent, newest ->> 'provider' AS provider, newest ->> 'project' AS project,
      newest ->> 'scope' AS scope, newest ->> 'mode' AS mode,
      CASE WHEN removed THEN 'not_installed' WHEN len(reasons) > 0 THEN 'fail_closed'
        WHEN last_event_at IS NULL THEN 'awaiting_first_event' ELSE 'observed' END AS state,
      reasons, installed_at, changed_at, last_event_at, last_log_index, machine_id
    FROM judged`,
};
