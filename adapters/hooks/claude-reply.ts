// The reply that Claude Code defined, and that Codex, Copilot CLI and Qwen Code also accept.
import type { Reply } from "../../ingest/edge/hooks/provider.js";

/** An allow prints nothing, since the client's own allow would skip the user's permission prompt. */
export function claudeReply({ ruling, message, nativeAllow }: Reply): string {
  if (ruling === "allow" && !nativeAllow) return "";
  const permissionDecision = ruling === "steer" ? "deny" : ruling;
  return JSON.stringify({
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: message },
  });
}
