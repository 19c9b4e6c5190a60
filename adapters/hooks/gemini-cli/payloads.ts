// Reads the payloads that Gemini CLI gives its hooks.
import type { ClientEvent, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { boundariesIn } from "../claude-dialect.js";
import { describeTool, objectOf, type ToolTable, textOf } from "../tools.js";
import { geminiOutcomeOf } from "./outcome.js";

/** A permission prompt gives only a type, so this lists the tools that each type can stand for. */
const promptedTools = new Map<unknown, string[]>([
  ["exec", ["run_shell_command"]],
  ["edit", ["write_file", "replace"]],
]);

export function readGeminiCli(payload: Record<string, unknown>, tools: ToolTable): ClientEvent[] | undefined {
  const { hook_event_name: event, tool_response: output } = payload;
  const boundaries = boundariesIn(payload, { prompt: "BeforeAgent", stop: "AfterAgent" });
  if (boundaries) return boundaries;
  if (event === "Notification") {
    const { type, command } = objectOf(payload.details);
    const isPrompt = payload.notification_type === "ToolPermission";
    return isPrompt ? [{ type: "prompt", names: promptedTools.get(type), subject: command }] : [];
  }
  const use = useOf(payload, tools);
  if (use && event === "BeforeTool") return [{ type: "request", use }];
  if (use && event === "AfterTool") return [{ type: "result", use, output, outcome: geminiOutcomeOf(use, output) }];
  return undefined;
}

function useOf({ tool_name, tool_input, mcp_context }: Record<string, unknown>, tools: ToolTable): ToolUse | undefined {
  const name = textOf(tool_name);
  const [server, tool] = [objectOf(mcp_context).server_name, objectOf(mcp_context).tool_name].map(textOf);
  return name ? describeTool(tools, name, tool_input, server && tool ? { server, tool } : undefined) : undefined;
}
