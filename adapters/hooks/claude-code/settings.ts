// What Claude Code demands of a settings file before it loads any hook from it.
import * as z from "zod/mini";
import { jsonLayout } from "../layouts/json.js";

const common = { timeout: z.optional(z.number().check(z.positive())), async: z.optional(z.boolean()) };
const handler = z.discriminatedUnion("type", [
  z.object({ type: z.literal("command"), command: z.string(), ...common }),
  z.object({ type: z.enum(["prompt", "agent"]), prompt: z.string(), ...common }),
  z.object({ type: z.literal("http"), url: z.string(), ...common }),
  z.object({ type: z.literal("mcp_tool"), ...common }),
]);

export const claudeLayout = jsonLayout({
  isGrouped: true,
  acceptsComments: false,
  acceptsBom: true,
  keyTypes: {
    model: "string",
    env: "object",
    permissions: "object",
    "permissions.allow": "array",
    "permissions.ask": "array",
    "permissions.deny": "array",
    "permissions.defaultMode": "string",
    "permissions.additionalDirectories": "array",
    statusLine: "object",
    sandbox: "object",
    enabledPlugins: "object",
    enabledMcpjsonServers: "array",
    disabledMcpjsonServers: "array",
    enableAllProjectMcpServers: "boolean",
    apiKeyHelper: "string",
    outputStyle: "string",
    disableAllHooks: "boolean",
    includeCoAuthoredBy: "boolean",
    cleanupPeriodDays: "number",
  },
  entries: {
    shape: z.object({ matcher: z.optional(z.string()), hooks: z.array(handler) }),
    onlyUnder: ["PreToolUse", "PermissionRequest"],
  },
});
