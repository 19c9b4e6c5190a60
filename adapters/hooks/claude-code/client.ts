import { homedir } from "node:os";
import { join } from "node:path";
import { claudeEnvelope } from "../claude-dialect.js";
import { claudeReply } from "../claude-reply.js";
import { copilot } from "../copilot/client.js";
import { cursor, cursorsAssentAsGuest } from "../cursor/client.js";
import type { HookProvider } from "../provider.js";
import { claudeOffSwitches, dropIns } from "./off-switches.js";
import { readClaudeCode } from "./payloads.js";
import { claudeLayout } from "./settings.js";
import { claudeTools } from "./tools.js";
import { claudeTranscripts } from "./transcript.js";

export { claudeTools };

const folder = (env: NodeJS.ProcessEnv): string => env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
const userSettings = (env: NodeJS.ProcessEnv): string => join(folder(env), "settings.json");

export const claudeCode: HookProvider = {
  id: "claude-code",
  title: "Claude Code",
  testedWith: "2.1.358",
  programs: ["claude"],
  folder,
  variables: ["CLAUDE_CONFIG_DIR"],
  tools: claudeTools,
  transcripts: claudeTranscripts((env) => join(folder(env), "projects")),
  guests: [copilot, cursor],
  // biome-ignore format: in the order that they fire
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Stop", "SessionEnd"],
  gateEvent: "PreToolUse",
  controls: { ask: true, steer: true },
  projectSettings: ".claude/settings.local.json",
  settingsFiles: ["./.claude/settings.json", "./.claude/settings.local.json", "~/.claude/settings.json"],
  layout: claudeLayout,
  userSettings,
  dropIns,
  loadsFromSubfolders: true,
  loadsFromMainCheckout: true,
  startVariable: "CLAUDE_PROJECT_DIR",
  advice: "Sessions started with --bare or --safe-mode run no hooks.",
  bypasses: [
    "A session started with --bare, --safe-mode, or --settings that turn hooks off, runs no hook.",
    "A file named with @ in a prompt reaches the model with no tool call.",
  ],
  handler: ({ command, timeoutSeconds }) => ({ type: "command", command, timeout: timeoutSeconds }),
  assent: (event) => (event === "PreToolUse" ? cursorsAssentAsGuest : undefined),
  envelope: claudeEnvelope,
  reply: claudeReply,
  read: (payload) => readClaudeCode(payload, claudeTools),
  offSwitches: (surroundings) => claudeOffSwitches(surroundings, userSettings(surroundings.env)),
  // A transcript is projects/FOLDER/SESSION.jsonl in the client's own folder.
  sessionAt(transcript) {
    const moved = /^(\/.*)\/projects\/[^/]+\/[^/]+\.jsonl$/.exec(transcript)?.[1];
    return { clientFolders: moved === undefined ? undefined : { ".claude": moved } };
  },
};
