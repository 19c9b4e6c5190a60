// Reads the payloads that Claude Code gives its hooks.
import type { ClientEvent } from "../../../ingest/edge/hooks/provider.js";
import { claudeOutcomeOf, readBatch, readClaudeDialect, useOf } from "../claude-dialect.js";
import { type ToolTable, textOf } from "../tools.js";

export function readClaudeCode(payload: Record<string, unknown>, tools: ToolTable): ClientEvent[] | undefined {
  if (payload.hook_event_name !== "PostToolBatch") return readClaudeDialect(payload, tools, claudeOutcomeOf);
  return readBatch(payload, (call) => ({
    use: useOf(tools, call, payload),
    isInvalid: textOf(call.tool_response)?.startsWith("<tool_use_error>") === true,
  }));
}
