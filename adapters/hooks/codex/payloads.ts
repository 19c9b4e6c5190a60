// Reads the payloads that Codex gives its hooks.
import type { ClientEvent, Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { readClaudeDialect } from "../claude-dialect.js";
import { objectOf, type ToolTable } from "../tools.js";

export function readCodex(payload: Record<string, unknown>, tools: ToolTable): ClientEvent[] | undefined {
  return readClaudeDialect(payload, tools, outcomeOf);
}

function outcomeOf({ shell, mcp }: ToolUse, response: unknown): Outcome {
  if (shell !== undefined) return { phase: "unknown", cause: "no_exit_code" };
  return mcp && objectOf(response).isError === true ? { phase: "failed", cause: "tool_error" } : { phase: "completed" };
}
