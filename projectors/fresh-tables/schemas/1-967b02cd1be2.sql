-- The tables of release 0.1.0, against which the answers that it signed are replayed. Never edit this file.
CREATE SCHEMA internal;
CREATE TABLE internal.cursor (schema_version VARCHAR, origin VARCHAR, size BIGINT, root VARCHAR);
CREATE TABLE internal.steps (action_key BIGINT, log_index BIGINT);
CREATE TABLE events ("log_index" BIGINT, "event_id" VARCHAR, "agent" VARCHAR, "session_id" VARCHAR, "action_id" VARCHAR, "kind" VARCHAR, "phase" VARCHAR, "evidence_type" VARCHAR, "name" VARCHAR, "trust" VARCHAR, "time" TIMESTAMP, "recorded_at" TIMESTAMP, "channel" VARCHAR, "lease_id" VARCHAR, "late" BOOLEAN, "cause" VARCHAR);
CREATE TABLE actions ("action_id" VARCHAR, "parent_action_id" VARCHAR, "call_id" VARCHAR, "agent" VARCHAR, "session_id" VARCHAR, "kind" VARCHAR, "name" VARCHAR, "state" VARCHAR, "verdict" VARCHAR, "reasons" VARCHAR[], "trust" VARCHAR, "requested_at" TIMESTAMP, "duration_ms" DOUBLE, "recorded_at" TIMESTAMP, "cause" VARCHAR, "action_class" VARCHAR, "commands" VARCHAR[], "project" VARCHAR, "subagent" VARCHAR, "person_asked" BOOLEAN, "first_log_index" BIGINT);
CREATE TABLE llm_calls ("action_id" VARCHAR, "agent" VARCHAR, "model" VARCHAR, "state" VARCHAR, "input_tokens" BIGINT, "output_tokens" BIGINT, "cost_usd" DOUBLE, "latency_ms" DOUBLE, "cache_read_tokens" BIGINT, "cache_write_tokens" BIGINT, "first_byte_ms" DOUBLE, "provider" VARCHAR, "requested_model" VARCHAR, "http_status" BIGINT, "finish_reason" VARCHAR, "cause" VARCHAR, "tool_names" VARCHAR[], "session_id" VARCHAR, "parent_action_id" VARCHAR, "trust" VARCHAR, "requested_at" TIMESTAMP, "first_log_index" BIGINT);
CREATE TABLE records ("log_index" BIGINT, "type" VARCHAR, "body" VARCHAR, "recorded_at" TIMESTAMP);
CREATE TABLE rejections ("log_index" BIGINT, "agent" VARCHAR, "action_id" VARCHAR, "event_id" VARCHAR, "code" VARCHAR, "detail" VARCHAR, "recorded_at" TIMESTAMP);
CREATE VIEW hook_health AS 
    WITH changes AS (
      SELECT log_index, recorded_at, split_part(body ->> 'signed', chr(10), 2) AS terms FROM records WHERE type = 'hook_install'
    ), installs AS (
      SELECT terms ->> 'id' AS install_id, arg_max(terms ->> 'change', log_index) = 'removed' AS removed,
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
      reasons, installed_at, changed_at, last_event_at, last_log_index
    FROM judged;
CREATE TABLE security_events ("log_index" BIGINT, "agent" VARCHAR, "session_id" VARCHAR, "action_id" VARCHAR, "type" VARCHAR, "detail" VARCHAR, "name" VARCHAR, "source_action_id" VARCHAR, "trust" VARCHAR, "recorded_at" TIMESTAMP);
CREATE TABLE mcp_tools ("log_index" BIGINT, "agent" VARCHAR, "action_id" VARCHAR, "server" VARCHAR, "tool" VARCHAR, "digest" VARCHAR, "recorded_at" TIMESTAMP);
CREATE VIEW mcp_tool_changes AS 
    SELECT *, lag(digest) OVER (PARTITION BY agent, server, tool ORDER BY log_index) AS previous_digest
    FROM mcp_tools QUALIFY digest <> previous_digest;
CREATE TABLE decisions ("log_index" BIGINT, "agent" VARCHAR, "session_id" VARCHAR, "action_id" VARCHAR, "name" VARCHAR, "ruling" VARCHAR, "reasons" VARCHAR[], "step_names" VARCHAR[], "step_classes" VARCHAR[], "step_rulings" VARCHAR[], "step_reasons" VARCHAR[], "policy_digest" VARCHAR, "reply_digest" VARCHAR, "approval_id" VARCHAR, "trust" VARCHAR, "late" BOOLEAN, "recorded_at" TIMESTAMP);
CREATE TABLE capability_receipts ("log_index" BIGINT, "agent" VARCHAR, "adapter" VARCHAR, "adapter_version" VARCHAR, "status" VARCHAR, "reasons" VARCHAR[], "runtime_version" VARCHAR, "hook_state" VARCHAR, "hook_mode" VARCHAR, "events" VARCHAR[], "controls" VARCHAR[], "known_loss" VARCHAR[], "recorded_at" TIMESTAMP);
CREATE TABLE tool_requests ("log_index" BIGINT, "ordinal" BIGINT, "event_id" VARCHAR, "agent" VARCHAR, "session_id" VARCHAR, "action_id" VARCHAR, "call_id" VARCHAR, "name" VARCHAR, "adapter" VARCHAR, "comparable" BOOLEAN, "time" TIMESTAMP);
CREATE VIEW tool_coverage AS 
    WITH installs AS (
  SELECT * FROM (
    SELECT terms ->> 'change' AS change, terms ->> 'agent' AS agent, terms ->> 'provider' AS provider,
      terms ->> 'leaseId' AS lease_id, log_index, recorded_at AS since,
      lead(recorded_at) OVER place AS until, lead(terms ->> 'change') OVER place AS ended_by
    FROM (
      SELECT log_index, recorded_at, split_part(body ->> 'signed', chr(10), 2) AS terms
      FROM records WHERE type = 'hook_install'
    ) WINDOW place AS (PARTITION BY terms ->> 'id' ORDER BY log_index)
  ) WHERE change = 'installed'),
    asked AS (
      SELECT *, row_number() OVER (PARTITION BY session_id, call_id, comparable ORDER BY log_index, ordinal) AS nth
      FROM (FROM tool_requests QUALIFY log_index = min(log_index) OVER (PARTITION BY agent, event_id))
      SEMI JOIN (FROM actions WHERE state = 'completed') USING (agent, action_id)
    ), seen AS (
      SELECT actions.*, events.time,
        row_number() OVER (PARTITION BY actions.session_id, call_id ORDER BY first_log_index) AS nth
      FROM actions JOIN events ON log_index = first_log_index
      WHERE channel IN ('hook', 'aep') AND actions.kind = 'tool'
    ), hooked AS (
      SELECT log_index FROM (
        SELECT log_index, adapter, time, agent FROM asked UNION
        SELECT log_index, adapter, time, hooks.agent
        FROM asked JOIN (SELECT DISTINCT session_id, agent FROM seen) AS hooks USING (session_id)
      ) AS reply SEMI JOIN installs
      ON installs.agent = reply.agent AND provider = adapter AND since <= time AND time < coalesce(until, 'infinity')
    ), calls AS (
      SELECT coalesce(asked.agent, seen.agent) AS agent, coalesce(asked.session_id, seen.session_id) AS session_id,
        coalesce(asked.call_id, seen.call_id) AS call_id,
        CASE WHEN asked.agent IS NULL THEN seen.name ELSE asked.name END AS name,
        CASE
          WHEN comparable AND seen.agent IS NOT NULL THEN 'corroborated'
          WHEN comparable THEN 'unobserved'
          WHEN seen.call_id IS NOT NULL AND seen.session_id IN (
            SELECT session_id FROM events WHERE channel = 'gateway' AND phase <> 'note'
          ) THEN 'unrequested'
          ELSE 'not_comparable'
        END AS coverage,
        asked.action_id AS llm_action_id, seen.action_id, coalesce(asked.time, seen.time) AS time,
        coalesce(asked.log_index IN (FROM hooked), false) AS hooked
      FROM asked FULL JOIN seen ON asked.session_id = seen.session_id AND asked.nth = seen.nth
        AND CASE WHEN comparable THEN asked.call_id END = seen.call_id
    )
    SELECT * EXCLUDE (hooked), coverage = 'unobserved' AND hooked AS gap FROM calls;
CREATE VIEW capture_timeline AS 
    WITH installs AS (
  SELECT * FROM (
    SELECT terms ->> 'change' AS change, terms ->> 'agent' AS agent, terms ->> 'provider' AS provider,
      terms ->> 'leaseId' AS lease_id, log_index, recorded_at AS since,
      lead(recorded_at) OVER place AS until, lead(terms ->> 'change') OVER place AS ended_by
    FROM (
      SELECT log_index, recorded_at, split_part(body ->> 'signed', chr(10), 2) AS terms
      FROM records WHERE type = 'hook_install'
    ) WINDOW place AS (PARTITION BY terms ->> 'id' ORDER BY log_index)
  ) WHERE change = 'installed'),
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
    FROM stretches ORDER BY agent, source, stretch;
CREATE VIEW sessions AS 
    WITH seen AS (
      SELECT session_id, agent, min(time) AS started_at, max(time) AS last_event_at, count(*) AS events
      FROM events WHERE session_id IS NOT NULL GROUP BY ALL
    ), members AS (
      SELECT session_id, session_id AS member FROM seen UNION
      SELECT session_id, name FROM events WHERE channel = 'gateway' AND cause = 'client_session'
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
    FROM seen LEFT JOIN judged USING (session_id, agent);
CREATE TABLE eval_results ("log_index" BIGINT, "agent" VARCHAR, "run_id" VARCHAR, "sample_id" VARCHAR, "name" VARCHAR, "model" VARCHAR, "passed" BOOLEAN, "score" DOUBLE, "cause" VARCHAR, "trust" VARCHAR, "time" TIMESTAMP);
