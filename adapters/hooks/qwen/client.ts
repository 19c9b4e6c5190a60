import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { claudeEnvelope } from "../claude-dialect.js";
import { claudeReply } from "../claude-reply.js";
import { jsonLayout } from "../layouts/json.js";
import type { HookProvider } from "../provider.js";
import { settingOn, variablesOn } from "../switches.js";
import { readQwen } from "./payloads.js";
import { qwenTools } from "./tools.js";
import { qwenTranscripts } from "./transcript.js";

const expanded = (path: string): string => resolve(path.replace(/^~(?=\/|$)/, homedir()));
const folder = (env: NodeJS.ProcessEnv): string => expanded(env.QWEN_HOME || "~/.qwen");
const userSettings = (env: NodeJS.ProcessEnv): string => join(folder(env), "settings.json");
const systemSettings =
  process.platform === "darwin"
    ? "/Library/Application Support/QwenCode/settings.json"
    : "/etc/qwen-code/settings.json";

export const qwen: HookProvider = {
  id: "qwen",
  title: "Qwen Code",
  testedWith: "0.24.4",
  programs: ["qwen"],
  folder,
  variables: ["QWEN_HOME", "QWEN_RUNTIME_DIR"],
  tools: qwenTools,
  transcripts: qwenTranscripts((env) => join(expanded(env.QWEN_RUNTIME_DIR || folder(env)), "projects")),

  // biome-ignore format: in the order that they fire
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SessionEnd"],
  gateEvent: "PreToolUse",
  controls: { ask: true, steer: true },
  stampsPayloads: true,
  envelope: claudeEnvelope,
  read: readQwen,
  reply: claudeReply,

  projectSettings: ".qwen/settings.json",
  userSettings,
  settingsFiles: ["./.qwen/settings.json", "~/.qwen/settings.json"],
  layout: jsonLayout({ isGrouped: true, acceptsComments: true, acceptsBom: false }),
  loadsFromSubfolders: false,
  startVariable: "QWEN_PROJECT_DIR",
  // It reads a timeout of 1000 or more as milliseconds.
  handler: ({ command, timeoutSeconds }) => ({ type: "command", command, timeout: timeoutSeconds * 1000 }),

  offSwitches: ({ root, env, layer }) => [
    ...settingOn(
      "disableAllHooks",
      [env.QWEN_CODE_SYSTEM_SETTINGS_PATH || systemSettings, join(root, ".qwen/settings.json"), userSettings(env)].map(
        (path) => layer(path),
      ),
    ),
    ...variablesOn(env, "QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"),
  ],
  bypasses: [
    "A session started with --bare or --safe-mode runs no hook.",
    "A session started in another folder, or in one that you have distrusted, runs no hook of this project.",
    "It runs a call whose hook has timed out, or was killed.",
    "A file named with @ in a prompt reaches the model with no tool call.",
  ],
  advice: "Qwen Code loads a project's hooks only when it is started in this very folder.",
};
