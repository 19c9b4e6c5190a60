import { homedir } from "node:os";
import { join } from "node:path";
import { claudeReply } from "../claude-reply.js";
import type { HookProvider } from "../provider.js";
import { claudeOffSwitches, dropIns } from "./off-switches.js";
import { readClaudeCode } from "./payloads.js";
import { claudeTools } from "./tools.js";

export { claudeTools };

const userSettings = (env: NodeJS.ProcessEnv): string =>
  join(env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json");

export const claudeCode: HookProvider = {
  id: "claude-code",
  title: "Claude Code",
  tools: claudeTools,
  // biome-ignore format: in the order that they fire
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SessionEnd"],
  gateEvent: "PreToolUse",
  controls: { ask: true, steer: true },
  projectSettings: ".claude/settings.local.json",
  userSettings,
  dropIns,
  loadsFromSubfolders: true,
  loadsFromMainCheckout: true,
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
  startVariable: "CLAUDE_PROJECT_DIR",
  advice: "Sessions started with --bare or --safe-mode run no hooks.",
  bypasses: [
    "A session started with --bare, --safe-mode, or --settings that turn hooks off, runs no hook.",
    "A file named with @ in a prompt reaches the model with no tool call.",
  ],
  handler: (command, timeout) => ({ type: "command", command, timeout }),
  reply: claudeReply,
  read: (payload) => readClaudeCode(payload, claudeTools),
  offSwitches: (surroundings) => claudeOffSwitches(surroundings, userSettings(surroundings.env)),
  // A transcript is projects/FOLDER/SESSION.jsonl in the client's own folder.
  sessionAt(transcript) {
    const folder = /^(\/.*)\/projects\/[^/]+\/[^/]+\.jsonl$/.exec(transcript)?.[1];
    return { clientFolders: folder === undefined ? undefined : { ".claude": folder } };
  },
};
