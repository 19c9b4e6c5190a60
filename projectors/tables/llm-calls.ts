import { isModelCall } from "../../ledger/coverage/usage.js";
import { durationMillisOf, firstOf } from "../../ledger/lifecycle/action.js";
import { timeMicrosOf } from "../../proto/entry.js";
import { actionTable, type View } from "./table.js";

/** Each source's report of a model call. One call can have several. */
export const llmReports = actionTable({
  name: "llm_reports",
  columns: {
    action_id: "VARCHAR",
    agent: "VARCHAR",
    model: "VARCHAR",
    state: "VARCHAR",
    input_tokens: "BIGINT",
    output_tokens: "BIGINT",
    cost_usd: "DOUBLE",
    latency_ms: "DOUBLE",
    cache_read_tokens: "BIGINT",
    cache_write_tokens: "BIGINT",
    first_byte_ms: "DOUBLE",
    provider: "VARCHAR",
    requested_model: "VARCHAR",
    http_status: "BIGINT",
    finish_reason: "VARCHAR",
    cause: "VARCHAR",
    tool_names: "VARCHAR[]",
    session_id: "VARCHAR",
    parent_action_id: "VARCHAR",
    trust: "VARCHAR",
    requested_at: "TIMESTAMP",
    call_id: "VARCHAR",
    channel: "VARCHAR",
  },
  rowOfAction(action) {
    const { request, outcome } = action;
    if (!isModelCall(action)) return undefined;
    const llm = outcome?.event.llm ?? {};
    const requestedModel = request?.event.llm?.model ?? request?.event.name;
    return {
      action_id: action.actionId,
      agent: action.agent,
      model: llm.model ?? requestedModel ?? outcome?.event.name,
      state: action.state,
      input_tokens: llm.inputTokens,
      output_tokens: llm.outputTokens,
      cost_usd: llm.costUsd,
      latency_ms: durationMillisOf(action),
      cache_read_tokens: llm.cacheReadTokens,
      cache_write_tokens: llm.cacheWriteTokens,
      first_byte_ms: llm.firstByteMs,
      provider: firstOf(action, (event) => event.llm?.provider),
      requested_model: requestedModel,
      http_status: llm.httpStatus,
      finish_reason: llm.finishReason,
      cause: outcome?.event.cause,
      tool_names: outcome && (llm.toolRequests ?? []).map(({ name = "" }) => name),
      session_id: firstOf(action, (event) => event.sessionId),
      parent_action_id: firstOf(action, (event) => event.parentActionId),
      trust: action.trust,
      requested_at: request && timeMicrosOf(request),
      call_id: outcome?.event.callId,
      channel: action.first.channel,
    };
  },
});

/**
 * The rules of ledger/coverage/usage.ts. A framework may not know the session in which the gateway put its call, so
 * here its report also gives way to one of the same agent's.
 */
export const llmCalls: View = {
  name: "llm_calls",
  select: `
    WITH better AS NOT MATERIALIZED (
      SELECT agent, session_id, call_id, channel = 'gateway' AS routed FROM llm_reports
      WHERE channel <> 'import' AND state = 'completed'
    ), lesser AS NOT MATERIALIZED (FROM llm_reports WHERE channel <> 'gateway')
    FROM llm_reports WHERE first_log_index NOT IN (
      SELECT first_log_index FROM lesser JOIN better USING (session_id, call_id) WHERE routed OR channel = 'import'
      UNION ALL
      SELECT first_log_index FROM lesser JOIN better USING (agent, call_id) WHERE routed AND channel <> 'import'
      UNION ALL
      SELECT first_log_index FROM lesser
      JOIN (SELECT session_id, bool_or(call_id IS NULL) AS unnamed FROM better WHERE routed GROUP BY ALL) USING (session_id)
      WHERE channel = 'import' AND (unnamed OR call_id IS NULL))`,
};
