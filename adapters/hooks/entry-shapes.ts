// What each client demands of the other entries in a settings file's `hooks`. One that it refuses takes ours with it.
// They are apart from the clients' declarations, so that the handler's fallback need not load them.
import { z } from "zod";
import type { HookProviderId } from "../../ledger/state/installs.js";

export interface EntryShape {
  readonly shape: z.ZodType;
  /** Where the client skips a bad entry under any other event. */
  readonly onlyUnder?: readonly string[];
}

const claudeHandler = { timeout: z.number().positive().optional(), async: z.boolean().optional() };
const claudeHandlers = z.discriminatedUnion("type", [
  z.object({ type: z.literal("command"), command: z.string(), ...claudeHandler }),
  z.object({ type: z.enum(["prompt", "agent"]), prompt: z.string(), ...claudeHandler }),
  z.object({ type: z.literal("http"), url: z.string(), ...claudeHandler }),
  z.object({ type: z.literal("mcp_tool"), ...claudeHandler }),
]);

const codexHandlers = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("command"),
    command: z.string(),
    timeout: z.int().min(0).nullish(),
    async: z.boolean().optional(),
  }),
  z.object({ type: z.enum(["prompt", "agent", "mcp_tool"]) }),
]);

export const entryShapes: Partial<Record<HookProviderId, EntryShape>> = {
  "claude-code": {
    shape: z.object({ matcher: z.string().optional(), hooks: z.array(claudeHandlers) }),
    onlyUnder: ["PreToolUse", "PermissionRequest"],
  },
  codex: { shape: z.object({ matcher: z.string().nullish(), hooks: z.array(codexHandlers).optional() }) },
  "gemini-cli": { shape: z.object({ matcher: z.string().nullish() }).or(z.string()) },
};
