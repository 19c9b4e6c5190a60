// Reads Copilot CLI's payloads. They have Claude Code's event and tool names, but no call id and results of their own.
import type { ClientEvent, Envelope, Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { claudeEnvelope, readClaudeDialect } from "../claude-dialect.js";
import { background, completed, exited, stopped, toolError } from "../outcomes.js";
import { objectOf, textOf } from "../tools.js";
import { copilotTools } from "./tools.js";

type Payload = Record<string, unknown>;

/**
 * Whether Copilot CLI sent a payload. The environment cannot tell us: both clients set CLAUDE_PROJECT_DIR, and either
 * can start the other.
 */
export function isCopilots({ timestamp, transcript_path: transcript, tool_use_id: callId }: Payload): boolean {
  return timestamp !== undefined && !callId && (textOf(transcript)?.includes("/session-state/") ?? true);
}

/** A subagent has a session id of its own. Its calls belong to the session that started it, as in the transcript. */
export function copilotEnvelope(payload: Payload): Envelope {
  const envelope = claudeEnvelope(payload);
  return { ...envelope, session: textOf(payload.parent_agent_id) ?? envelope.session ?? textOf(payload.sessionId) };
}

export function readCopilot(payload: Payload): ClientEvent[] | undefined {
  // This fires for every call, asked about or not. Claude Code's settings have a handler for it.
  if (payload.hookName === "permissionRequest") return [];
  const clientEvents = readClaudeDialect({ ...payload, tool_response: payload.tool_result }, copilotTools, outcomeOf);
  return payload.parent_agent_id ? clientEvents?.filter((clientEvent) => "use" in clientEvent) : clientEvents;
}

function outcomeOf(use: ToolUse, result: unknown): Outcome {
  const { result_type: type, text_result_for_llm: text } = objectOf(result);
  if (type === "success") return successOf(use, textOf(text) ?? "");
  return type === "failure" ? toolError : stopped;
}

/** A command that fails is still a "success". Only the last line of its text has the exit code. */
export function successOf({ shell, name, input }: ToolUse, text: string): Outcome {
  if (shell === undefined) return name === "Agent" && objectOf(input).mode === "background" ? background : completed;
  if (runningShellIn(text) !== undefined) return background;
  const code = /<shellId: \S+ completed with exit code (-?\d{1,10})>\s*$/.exec(text.slice(-200))?.[1];
  return exited(code && Number(code));
}

/** The shell in which a command goes on after its call has returned. */
export function runningShellIn(text: string): string | undefined {
  const last = text.slice(-1000).trimEnd().split("\n").at(-1) ?? "";
  return /^<command (?:started in (?:detached )?background )?with shellId: ([^\s>]+)/.exec(last)?.[1];
}
