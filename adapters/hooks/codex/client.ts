import { closeSync, constants, openSync, readSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { readIfPresent } from "../../../infra/files.js";
import { patchedFiles } from "../../../ingest/edge/shell/patch.js";
import { claudeReply } from "../claude-reply.js";
import type { HookProvider } from "../provider.js";
import { harmless, mcpResource, type ToolTable, textOf } from "../tools.js";
import { allowsOnlyManagedHooks, turnsHooksOff } from "./config.js";
import { readCodex } from "./payloads.js";

export const codexTools: ToolTable = {
  // Its hooks call exec_command "Bash", and are not told whether the command got a terminal.
  Bash: { shell: "command", folder: "workdir", hasTerminal: true },
  apply_patch: { actionClass: "write_low", writes: ({ command }) => patchedFiles(textOf(command) ?? "") },
  view_image: { actionClass: "read_only", reads: "path" },
  read_mcp_resource: mcpResource,
  request_permissions: { actionClass: "security" },
  request_plugin_install: { actionClass: "security" },
  // A subagent's own calls each come through the hook.
  ...harmless(
    "spawn_agent",
    "wait_agent",
    "close_agent",
    "resume_agent",
    "send_input",
    "send_message",
    "followup_task",
  ),
  ...harmless("interrupt_agent", "list_agents", "list_agent_models", "create_goal", "get_goal", "update_goal"),
  ...harmless("update_plan", "request_user_input", "tool_search", "sleep", "get_context_remaining", "new_context"),
  ...harmless("list_mcp_resources", "list_mcp_resource_templates", "list_available_plugins_to_install"),
};

const requirements = "/etc/codex/requirements.toml";

const codexHome = (env: NodeJS.ProcessEnv): string => env.CODEX_HOME || join(homedir(), ".codex");

export const codex: HookProvider = {
  id: "codex",
  title: "Codex",
  tools: codexTools,
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop", "SessionEnd"],
  gateEvent: "PreToolUse",
  // Asked with nobody there, Codex runs the call.
  controls: { ask: false, steer: true },
  projectSettings: ".codex/hooks.json",
  userSettings: (env) => join(codexHome(env), "hooks.json"),
  loadsFromSubfolders: true,
  acceptsComments: false,
  acceptsBom: false,
  onlyKeys: ["hooks", "description"],
  keyTypes: {},
  advice: "Codex silently skips hooks until you trust them: open Codex here and review them with /hooks.",
  // A payload's cwd is the folder that the model chose. The hook itself runs where the session began.
  startVariable: "PWD",
  bypasses: [
    "What the model types into a running command (write_stdin) reaches no hook. Control mode denies a shell or interpreter that would run it, but a script can still start one.",
    "Its web search runs at the vendor, and reaches no hook.",
    "It runs no hook that you have not trusted, nor any in a session started with --disable hooks.",
  ],
  handler: (command, timeout) => ({ type: "command", command, timeout }),
  read: (payload) => readCodex(payload, codexTools),
  reply: ({ ruling, message }) =>
    claudeReply({ ruling: ruling === "allow" ? ruling : "deny", message, nativeAllow: false }),

  offSwitches({ root, env }) {
    const textAt = (path: string): string => readIfPresent(path)?.toString() ?? "";
    const configs = [join(root, ".codex/config.toml"), join(codexHome(env), "config.toml"), "/etc/codex/config.toml"];
    return [
      ...[...configs, "/etc/codex/managed_config.toml", requirements]
        .filter((path) => turnsHooksOff(textAt(path)))
        .map((path) => `the hooks feature is off in ${path}`),
      ...(allowsOnlyManagedHooks(textAt(requirements)) ? [`allow_managed_hooks_only is set in ${requirements}`] : []),
    ];
  },

  sessionAt(transcript) {
    const folder = /^(\/.*)\/sessions\/[\d/]+\/[^/]+$/.exec(transcript)?.[1];
    return {
      clientFolders: folder === undefined ? undefined : { ".codex": folder },
      startedIn: () => firstFolderIn(transcript),
    };
  },
};

/** A transcript's first line holds the folder in which the session began, near its start. */
function firstFolderIn(transcript: string): string | undefined {
  const bytes = Buffer.alloc(16_384);
  try {
    const file = openSync(transcript, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      readSync(file, bytes);
    } finally {
      closeSync(file);
    }
    const quoted = /^[^\n]*?"cwd":("(?:[^"\\]|\\.)*")/.exec(bytes.toString())?.[1];
    return quoted && textOf(JSON.parse(quoted));
  } catch {
    return undefined;
  }
}
