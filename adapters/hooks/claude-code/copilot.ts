// Copilot CLI runs the hooks in a project's Claude Code settings. Its payloads have Claude's event and tool names, but
// its own arguments and results, and no call id.
import type { Happening, Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { readClaudeDialect } from "../claude-dialect.js";
import { objectOf, type ToolTable, textOf } from "../tools.js";

type Payload = Record<string, unknown>;

/** Both clients set CLAUDE_PROJECT_DIR, and either can be started from the other, so only the payload tells. */
export function isCopilots({ timestamp, transcript_path: transcript, tool_use_id: callId }: Payload): boolean {
  return timestamp !== undefined && !callId && (textOf(transcript)?.includes("/session-state/") ?? true);
}

export function readCopilot(payload: Payload, claudeTools: ToolTable): Happening[] | undefined {
  const tools: ToolTable = {
    ...claudeTools,
    Read: { actionClass: "read_only", reads: "path" },
    Write: { actionClass: "write_low", writes: "path" },
    Edit: { actionClass: "write_low", writes: "path" },
  };
  const happenings = readClaudeDialect({ ...payload, tool_response: payload.tool_result }, tools, outcomeOf);
  return happenings?.map((happening) => ({ ...happening, guest: "copilot" }));
}

/** A command that fails is still a "success". Only the last line of its text has the exit code. */
function outcomeOf({ shell }: ToolUse, result: unknown): Outcome {
  const { result_type: type, text_result_for_llm: text } = objectOf(result);
  if (type !== "success")
    return type === "failure" ? { phase: "failed", cause: "tool_error" } : { phase: "unknown", cause: "stopped" };
  if (shell === undefined) return { phase: "completed" };
  const code = /<shellId: \S+ completed with exit code (\d{1,3})>\s*$/.exec(textOf(text)?.slice(-200) ?? "")?.[1];
  if (code === undefined) return { phase: "unknown", cause: "no_exit_code" };
  return code === "0" ? { phase: "completed" } : { phase: "failed", cause: "exit_code", exitCode: Number(code) };
}
