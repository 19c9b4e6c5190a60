// The outcomes that most clients can give.
import type { Outcome } from "../../ingest/edge/hooks/provider.js";

export const completed: Outcome = { phase: "completed" };
export const toolError: Outcome = { phase: "failed", cause: "tool_error" };
export const interrupted: Outcome = { phase: "failed", cause: "interrupted" };
export const invalidCall: Outcome = { phase: "failed", cause: "invalid_call" };
export const stopped: Outcome = { phase: "unknown", cause: "stopped" };
export const background: Outcome = { phase: "unknown", cause: "background" };

/** The outcome for an exit code. Without one the outcome is unknown, and never assumed to be a success. */
export function exited(code: unknown): Outcome {
  if (typeof code !== "number" || !Number.isInteger(code)) return { phase: "unknown", cause: "no_exit_code" };
  if (code === 0) return completed;
  return { phase: "failed", cause: "exit_code", exitCode: code > 0 && code < 2 ** 31 ? code : undefined };
}
