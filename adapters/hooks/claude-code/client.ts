import { homedir } from "node:os";
import { join } from "node:path";
import { claudeReply } from "../claude-reply.js";
import type { HookProvider } from "../provider.js";
import { harmless, searched, type ToolTable } from "../tools.js";
import { readClaudeCode } from "./payloads.js";

export const claudeTools: ToolTable = {
  Bash: { shell: "command" },
  Monitor: { shell: "command", optional: true },
  Read: { actionClass: "read_only", reads: "file_path" },
  NotebookRead: { actionClass: "read_only", reads: "notebook_path" },
  LSP: { actionClass: "read_only", reads: "filePath", optional: true },
  LS: { actionClass: "read_only", reads: "path", optional: true },
  Glob: { actionClass: "read_only", reads: "path", optional: true },
  Grep: { actionClass: "read_only", reads: searched("path", "glob") },
  Write: { actionClass: "write_low", writes: "file_path" },
  Edit: { actionClass: "write_low", writes: "file_path" },
  MultiEdit: { actionClass: "write_low", writes: "file_path" },
  NotebookEdit: { actionClass: "write_low", writes: "notebook_path" },
  WebFetch: { actionClass: "network_external", urls: "url" },
  WebSearch: { actionClass: "network_external" },
  // A subagent's or a skill's own calls each come through the hook.
  ...harmless("Agent", "Task", "Skill", "ToolSearch", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "TodoWrite"),
  ...harmless("TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop", "BashOutput", "KillShell"),
};

const userSettings = (env: NodeJS.ProcessEnv): string =>
  join(env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json");

const managedSettings =
  process.platform === "darwin"
    ? "/Library/Application Support/ClaudeCode/managed-settings.json"
    : "/etc/claude-code/managed-settings.json";

export const claudeCode: HookProvider = {
  id: "claude-code",
  title: "Claude Code",
  // biome-ignore format: in the order that they fire
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SessionEnd"],
  gateEvent: "PreToolUse",
  controls: { ask: true, steer: true },
  projectSettings: ".claude/settings.local.json",
  userSettings,
  loadsFromSubfolders: true,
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
  handler: (command, timeout) => ({ type: "command", command, timeout }),
  reply: claudeReply,
  read: (payload) => readClaudeCode(payload, claudeTools),

  offSwitches({ root, id, env, layer }) {
    const managed = layer(managedSettings);
    // A copy of the handlers in the managed settings outlasts every switch but that file's own.
    if (id && JSON.stringify(managed.values.hooks ?? "").includes(id) && managed.values.disableAllHooks !== true)
      return [];
    const others = [join(root, ".claude/settings.local.json"), join(root, ".claude/settings.json"), userSettings(env)];
    const deciding = [managed, ...others.map(layer)].find(({ values }) => values.disableAllHooks !== undefined);
    return [
      ...(deciding?.values.disableAllHooks === true ? [`disableAllHooks is set in ${deciding.path}`] : []),
      ...(managed.values.allowManagedHooksOnly === true ? [`allowManagedHooksOnly is set in ${managed.path}`] : []),
    ];
  },
};
