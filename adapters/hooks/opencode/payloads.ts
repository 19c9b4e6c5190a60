// Reads what plugin.ts sends. The tools' inputs and results in it are opencode's own.
import type { ClientEvent, Envelope, Outcome, ToolUse } from "../../../ingest/edge/hooks/provider.js";
import { objectsIn } from "../../vendors/document.js";
import { background, completed, exited, interrupted, invalidCall, stopped, toolError } from "../outcomes.js";
import { describeTool, objectOf, textOf } from "../tools.js";
import { opencodeTools } from "./tools.js";

type Payload = Record<string, unknown>;

export function opencodeEnvelope({ event, session, cwd, replies }: Payload): Envelope {
  const lines = Array.isArray(replies) ? objectsIn(replies) : undefined;
  return { event: textOf(event), session: textOf(session), cwd: textOf(cwd), transcriptLines: lines };
}

export function readOpencode(payload: Payload): ClientEvent[] | undefined {
  const { event, result, error } = payload;
  if (event === "session.created") return [{ type: "session_started", resumed: payload.isResumed === true }];
  if (event === "chat.message") {
    const text = promptIn(objectsIn(payload.parts));
    // A prompt may be queued while calls are open, so it does not end a turn.
    return text ? [{ type: "prompted", text }] : [];
  }
  if (event === "session.idle") return [{ type: "turn_ended" }];
  if (event === "dispose") return [{ type: "session_ended" }];
  const use = opencodeUseOf(payload);
  if (!use) return undefined;
  if (event === "tool.execute.before") return [{ type: "request", use }];
  if (event === "tool.execute.after") {
    const { output = objectOf(result).content, metadata } = objectOf(result);
    const outcome = objectOf(result).isError === true ? toolError : opencodeSuccessOf(use, output, objectOf(metadata));
    return [{ type: "result", use, output, outcome, launchedId: launchedBy(use, objectOf(metadata)) }];
  }
  if (event !== "tool.failed") return undefined;
  const outcome = opencodeFailureOf(textOf(error) ?? "");
  return [{ type: outcome === stopped ? "over" : "result", use, output: error, outcome }];
}

export function opencodeUseOf({ tool, args, callID, subagent, subagentId }: Payload): ToolUse | undefined {
  const name = textOf(tool);
  if (!name) return undefined;
  const ids = { callId: textOf(callID) || undefined, subagent: textOf(subagent), subagentId: textOf(subagentId) };
  return { ...describeTool(opencodeTools, name, args), ...ids };
}

/** The client adds parts of its own, such as the text of a file that the prompt names. */
export function promptIn(parts: readonly Payload[]): string {
  return parts.flatMap(({ type, text, synthetic }) => (type === "text" && !synthetic && textOf(text)) || []).join("\n");
}

export function launchedBy({ name }: ToolUse, metadata: Payload): string | undefined {
  return name === "task" ? textOf(metadata.sessionId) : undefined;
}

export function opencodeSuccessOf({ name, shell }: ToolUse, output: unknown, metadata: Payload): Outcome {
  if (name === "invalid") return invalidCall;
  if (metadata.background === true) return background;
  if (shell === undefined) return completed;
  const isCut =
    metadata.exit === null &&
    /User aborted the command|terminated command after/.test(textOf(output)?.slice(-600) ?? "");
  return isCut ? interrupted : exited(metadata.exit);
}

/** A call that this plugin, a person or a rule of opencode's refused ends as an error too. */
export function opencodeFailureOf(error: string): Outcome {
  const refusal =
    /^(Error: )?(Evidence Ledger |The user (rejected|has specified a rule|dismissed)|Tool execution aborted)/;
  return refusal.test(error) ? stopped : toolError;
}
