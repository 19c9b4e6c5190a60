// Reads Cursor's payloads. It gives the same ones to the hooks in Claude Code's settings.
import type { ClientEvent, Envelope, Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { parsedJson } from "../../../proto/json.js";
import { completed, exited, interrupted, stopped, toolError } from "../outcomes.js";
import { describeTool, millisOf, objectOf, stringsOf, textOf } from "../tools.js";
import { cursorTools } from "./tools.js";

type Payload = Record<string, unknown>;

export function cursorEnvelope(payload: Payload): Envelope {
  return {
    event: textOf(payload.hook_event_name),
    session: textOf(payload.conversation_id) || textOf(payload.session_id),
    cwd: textOf(payload.cwd) || stringsOf(payload.workspace_roots)[0],
  };
}

export function readCursor(payload: Payload): ClientEvent[] | undefined {
  const { hook_event_name: event, prompt, tool_output: output } = payload;
  if (event === "sessionStart") return [{ type: "session_started" }];
  if (event === "beforeSubmitPrompt")
    return [{ type: "turn_ended" }, ...stringsOf(textOf(prompt)).map((text) => ({ type: "prompted", text }) as const)];
  if (event === "stop") return [{ type: "turn_ended" }];
  if (event === "sessionEnd") return [{ type: "session_ended" }];
  const use = useOf(payload);
  const durationMs = millisOf(payload.duration);
  if (!use) return undefined;
  if (event === "preToolUse") return [{ type: "request", use }];
  if (event === "postToolUse")
    return [{ type: "result", use, output, outcome: { ...successOf(use, output), durationMs } }];
  if (event !== "postToolUseFailure") return undefined;
  const ended = { use, output: payload.error_message };
  if (payload.failure_type === "permission_denied") return [{ type: "over", ...ended, outcome: stopped }];
  const outcome: Outcome = payload.is_interrupt === true ? interrupted : toolError;
  return [{ type: "result", ...ended, outcome: { ...outcome, durationMs } }];
}

/** An MCP tool is "MCP:NAME", and its server is not always given. */
function useOf({ tool_name, tool_input, tool_use_id, mcp_server_name }: Payload): ToolUse | undefined {
  const name = textOf(tool_name);
  if (!name) return undefined;
  const mcp = name.startsWith("MCP:")
    ? { server: textOf(mcp_server_name) || "unknown", tool: name.slice(4) }
    : undefined;
  const input = typeof tool_input === "string" ? (parsedJson(tool_input) ?? tool_input) : tool_input;
  return { ...describeTool(cursorTools, name, input, mcp), callId: textOf(tool_use_id) || undefined };
}

function successOf({ shell }: ToolUse, output: unknown): Outcome {
  const { exitCode, isError, success } = objectOf(typeof output === "string" ? parsedJson(output) : output);
  if (shell !== undefined) return exited(exitCode);
  return isError === true || success === false ? toolError : completed;
}
