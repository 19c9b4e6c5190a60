// The payloads that Claude Code defined, and that other clients speak with changes of their own.
import type { ClientEvent, Envelope, Outcome, ToolUse } from "../../ingest/edge/hooks/provider.js";
import { interrupted, invalidCall, stopped } from "./outcomes.js";
import { describeTool, millisOf, objectOf, type ToolTable, textOf } from "./tools.js";

type Payload = Record<string, unknown>;

export function claudeEnvelope({ hook_event_name, session_id, cwd, transcript_path }: Payload): Envelope {
  return {
    event: textOf(hook_event_name),
    session: textOf(session_id),
    cwd: textOf(cwd),
    transcript: textOf(transcript_path),
  };
}

export function useOf(tools: ToolTable, call: Payload, payload: Payload = call): ToolUse | undefined {
  const name = textOf(call.tool_name);
  if (!name) return undefined;
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? [];
  return {
    ...describeTool(tools, name, call.tool_input, server && tool ? { server, tool } : undefined),
    callId: textOf(call.tool_use_id) || undefined,
    // `agent_type` alone names the main agent, in a session started with --agent.
    subagent: payload.agent_id ? textOf(payload.agent_type) || "subagent" : undefined,
    subagentId: textOf(payload.agent_id),
  };
}

/** The client also prompts the agent itself, as when a subagent has finished. */
export function isPersonsPrompt(text: string): boolean {
  return text !== "" && !/^(<(task-notification|local-command-|system-reminder)|\[Request interrupted)/.test(text);
}

export function launchedBy({ mcp }: ToolUse, response: unknown): string | undefined {
  return mcp ? undefined : textOf(objectOf(response).agentId);
}

/** Reads the start or end of a session or a turn. `events` gives the client's names for a turn's start and end. */
export function boundariesIn(payload: Payload, events: { prompt: string; stop: string }): ClientEvent[] | undefined {
  const text = textOf(payload.prompt) ?? "";
  switch (payload.hook_event_name) {
    case "SessionStart":
      return [{ type: "session_started", resumed: ["resume", "fork", "compact"].includes(String(payload.source)) }];
    // After Esc there is no stop, so the next prompt is the only sign that a turn is over.
    case events.prompt:
      return [{ type: "turn_ended" }, ...(isPersonsPrompt(text) ? [{ type: "prompted", text } as const] : [])];
    case events.stop:
      return [{ type: "turn_ended" }];
    case "SessionEnd":
      return [{ type: "session_ended" }];
    default:
      return undefined;
  }
}

export function readClaudeDialect(
  payload: Payload,
  tools: ToolTable,
  outcomeOf: (use: ToolUse, response: unknown) => Outcome,
  failureIn: (use: ToolUse, error: string) => Outcome = failureOf,
): ClientEvent[] | undefined {
  const { hook_event_name: event, tool_response: output, duration_ms: duration } = payload;
  const boundaries = boundariesIn(payload, { prompt: "UserPromptSubmit", stop: "Stop" });
  if (boundaries) return boundaries;
  const use = useOf(tools, payload);
  if (!use) return undefined;
  const durationMs = millisOf(duration);
  switch (event) {
    case "PreToolUse":
      return [{ type: "request", use }];
    case "PermissionRequest":
      return [{ type: "prompt", names: [use.name], subject: use.shell ?? use.input }];
    case "PostToolUse":
      return [
        {
          type: "result",
          use,
          output,
          outcome: { ...outcomeOf(use, output), durationMs },
          launchedId: launchedBy(use, output),
        },
      ];
    case "PostToolUseFailure": {
      const outcome = payload.is_interrupt === true ? interrupted : failureIn(use, textOf(payload.error) ?? "");
      return [{ type: "result", use, output: payload.error, outcome: { ...outcome, durationMs } }];
    }
    default:
      return undefined;
  }
}

/** A batch lists every call of one model turn, even those that were refused before any other hook ran. */
export function readBatch(
  payload: Payload,
  read: (call: Payload) => { use: ToolUse | undefined; isInvalid: boolean },
): ClientEvent[] | undefined {
  if (!Array.isArray(payload.tool_calls)) return undefined;
  const clientEvents = payload.tool_calls.map(objectOf).map((call): ClientEvent | undefined => {
    const { use, isInvalid } = read(call);
    const outcome: Outcome = isInvalid ? invalidCall : stopped;
    return use?.callId ? { type: "over", use, output: call.tool_response, outcome } : undefined;
  });
  const known = clientEvents.filter((clientEvent) => clientEvent !== undefined);
  return known.length < clientEvents.length ? [...known, { type: "unreadable" }] : known;
}

export function failureOf({ shell }: ToolUse, error: string): Outcome {
  const exitCode = shell === undefined ? undefined : /^Exit code (\d{1,3})\b/.exec(error)?.[1];
  return exitCode
    ? { phase: "failed", cause: "exit_code", exitCode: Number(exitCode) }
    : { phase: "failed", cause: "tool_error" };
}

/** The outcome of a call. If the call only started work in the background, the outcome of that work is unknown. */
export function claudeOutcomeOf({ mcp }: ToolUse, response: unknown): Outcome {
  const { backgroundTaskId, isAsync, interrupted } = mcp ? objectOf(undefined) : objectOf(response);
  if (backgroundTaskId || isAsync === true) return { phase: "unknown", cause: "background" };
  return interrupted === true ? { phase: "unknown", cause: "interrupted" } : { phase: "completed" };
}
