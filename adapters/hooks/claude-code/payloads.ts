// Reads the payloads that Claude Code gives its hooks.
import type { Happening } from "../../../ingest/edge/hooks/provider.js";
import { claudeOutcomeOf, readClaudeDialect, useOf } from "../claude-dialect.js";
import { objectOf, type ToolTable, textOf } from "../tools.js";
import { isCopilots, readCopilot } from "./copilot.js";

export function readClaudeCode(payload: Record<string, unknown>, tools: ToolTable): Happening[] | undefined {
  if (isCopilots(payload)) return readCopilot(payload, tools);
  return payload.hook_event_name === "PostToolBatch"
    ? readBatch(payload, tools)
    : readClaudeDialect(payload, tools, claudeOutcomeOf);
}

/** A batch lists every call of one model turn, even those that were refused before any other hook ran. */
function readBatch(payload: Record<string, unknown>, tools: ToolTable): Happening[] | undefined {
  if (!Array.isArray(payload.tool_calls)) return undefined;
  return payload.tool_calls.map(objectOf).flatMap((call): Happening[] => {
    const use = useOf(tools, call, payload);
    const output = call.tool_response;
    const outcome = textOf(output)?.startsWith("<tool_use_error>")
      ? ({ phase: "failed", cause: "invalid_call" } as const)
      : ({ phase: "unknown", cause: "stopped" } as const);
    return use?.callId ? [{ type: "over", use, output, outcome }] : [];
  });
}
