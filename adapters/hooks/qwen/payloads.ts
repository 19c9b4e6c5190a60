// Reads Qwen Code's payloads. They are Claude Code's, with Gemini CLI's tools.
import type { ClientEvent, Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { readBatch, readClaudeDialect, useOf } from "../claude-dialect.js";
import { background, completed, exited, toolError } from "../outcomes.js";
import { objectOf, textOf } from "../tools.js";
import { qwenTools } from "./tools.js";

type Payload = Record<string, unknown>;

export function readQwen(payload: Payload): ClientEvent[] | undefined {
  if (payload.hook_event_name === "PostToolBatch")
    return readBatch(payload, (call) => ({
      use: useOf(qwenTools, withModelsId(call), payload),
      isInvalid: isInvalid(objectOf(call.tool_response).error_type),
    }));
  // This event comes before every model call. Only a person's prompt has `submitted_prompt`.
  if (payload.hook_event_name === "UserPromptSubmit" && payload.submitted_prompt === undefined) return [];
  const asClaudes = { ...withModelsId(payload), prompt: payload.submitted_prompt };
  return readClaudeDialect(
    asClaudes,
    qwenTools,
    (use, response) => qwenSuccessOf(use, objectOf(response)),
    qwenFailureOf,
  );
}

/** `tool_use_id` is the client's own. The model's id is the one in its batches, its transcript and the gateway. */
const withModelsId = (call: Payload): Payload => ({ ...call, tool_use_id: call.tool_call_id || call.tool_use_id });

/** The client refused the call before any other hook ran. */
export const isInvalid = (errorType: unknown): boolean =>
  errorType === "invalid_tool_params" || errorType === "tool_not_registered";

/** It counts some exit codes as a success, such as grep's 1. */
export function qwenSuccessOf({ shell }: ToolUse, { llmContent, returnDisplay }: Payload): Outcome {
  if (shell === undefined) return objectOf(returnDisplay).executionMode === "background" ? background : completed;
  const text = textOf(llmContent) ?? "";
  if (/^(Background shell|Monitor) started\./.test(text)) return background;
  if (text.startsWith("Command was cancelled")) return { phase: "failed", cause: "cancelled" };
  return endingIn(text) ?? exited(undefined);
}

export function qwenFailureOf({ shell }: ToolUse, error: string): Outcome {
  const ending = shell === undefined ? undefined : endingIn(error);
  return ending?.phase === "failed" ? ending : toolError;
}

/** Output can imitate the lines that follow it, but the real ones come last. */
function endingIn(text: string): Outcome | undefined {
  const start = text.lastIndexOf("\nExit Code: ");
  const [, code, signal] =
    /^\nExit Code: (\S+)\nSignal: (\S+)\nProcess Group PGID: /.exec(text.slice(start, start + 200)) ?? [];
  if (start < 0 || code === undefined) return undefined;
  return signal === "(none)" || signal === "0" ? exited(Number(code)) : { phase: "failed", cause: "signal" };
}
