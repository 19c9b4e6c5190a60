import { homedir } from "node:os";
import { join } from "node:path";
import { readIfPresent } from "../../../infra/files.js";
import { claudeReply } from "../claude-reply.js";
import type { HookProvider } from "../provider.js";
import { harmless, type ToolTable, textOf } from "../tools.js";
import { turnsHooksOff } from "./config.js";
import { readCodex } from "./payloads.js";

export const codexTools: ToolTable = {
  Bash: { shell: "command", folder: "workdir" },
  apply_patch: { actionClass: "write_low", writes: patchedFiles },
  view_image: { actionClass: "read_only", reads: "path" },
  ...harmless("update_plan", "spawn_agent", "wait_agent", "close_agent", "request_user_input"),
};

const codexHome = (env: NodeJS.ProcessEnv): string => env.CODEX_HOME || join(homedir(), ".codex");

export const codex: HookProvider = {
  id: "codex",
  title: "Codex",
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
  handler: (command, timeout) => ({ type: "command", command, timeout }),
  read: (payload) => readCodex(payload, codexTools),
  reply: ({ ruling, message }) =>
    claudeReply({ ruling: ruling === "allow" ? ruling : "deny", message, nativeAllow: false }),

  offSwitches: ({ root, env }) =>
    [join(root, ".codex/config.toml"), join(codexHome(env), "config.toml")]
      .filter((path) => turnsHooksOff(readIfPresent(path)?.toString() ?? ""))
      .map((path) => `the hooks feature is off in ${path}`),
};

function patchedFiles({ command }: Record<string, unknown>): string[] {
  const headings = (textOf(command) ?? "").matchAll(/^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm);
  return [...headings].map(([, path = ""]) => path.trim());
}
