import { durationMillisOf, firstOf } from "../../ledger/lifecycle/action.js";
import { timeMicrosOf } from "../../proto/entry.js";
import { actionTable } from "./table.js";

export const llmCalls = actionTable({
  name: "llm_calls",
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
  },
  rowOfAction(action) {
    const { request, outcome } = action;
    if ((request ?? action.first).event.kind !== "llm") return undefined;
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
    };
  },
});
