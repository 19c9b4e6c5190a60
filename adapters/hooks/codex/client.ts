import { closeSync, constants, openSync, readSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import * as z from "zod/mini";
import { readSettingsText } from "../../../infra/user-files.js";
import { claudeEnvelope } from "../claude-dialect.js";
import { claudeReply } from "../claude-reply.js";
import { jsonLayout } from "../layouts/json.js";
import type { HookProvider } from "../provider.js";
import { textOf } from "../tools.js";
import { allowsOnlyManagedHooks, turnsHooksOff } from "./config.js";
import { readCodex } from "./payloads.js";
import { codexTools } from "./tools.js";
import { codexTranscripts } from "./transcript.js";

const handler = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("command"),
    command: z.string(),
    timeout: z.nullish(z.int().check(z.minimum(0))),
    async: z.optional(z.boolean()),
  }),
  z.object({ type: z.enum(["prompt", "agent", "mcp_tool"]) }),
]);

const requirements = "/etc/codex/requirements.toml";

const codexHome = (env: NodeJS.ProcessEnv): string => env.CODEX_HOME || join(homedir(), ".codex");

export const codex: HookProvider = {
  id: "codex",
  title: "Codex",
  testedWith: "0.177.3",
  programs: ["codex"],
  folder: codexHome,
  variables: ["CODEX_HOME"],
  tools: codexTools,
  transcripts: codexTranscripts((env) => join(codexHome(env), "sessions")),
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop", "SessionEnd"],
  gateEvent: "PreToolUse",
  // If a hook answers "ask" when no person is present, Codex runs the call.
  controls: { ask: false, steer: true },
  projectSettings: ".codex/hooks.json",
  userSettings: (env) => join(codexHome(env), "hooks.json"),
  loadsFromSubfolders: true,
  settingsFiles: ["./.codex/hooks.json", "./.codex/config.toml", "~/.codex/hooks.json", "~/.codex/config.toml"],
  layout: jsonLayout({
    isGrouped: true,
    acceptsComments: false,
    acceptsBom: false,
    onlyKeys: ["hooks", "description"],
    entries: { shape: z.object({ matcher: z.nullish(z.string()), hooks: z.optional(z.array(handler)) }) },
  }),
  advice: "Codex silently skips hooks until you trust them: open Codex here and review them with /hooks.",
  needsAttention: true,
  // A payload's cwd is the folder that the model chose. The hook itself runs where the session began.
  startVariable: "PWD",
  bypasses: [
    "What the model types into a running command (write_stdin) reaches no hook. Control mode denies a shell or interpreter that would run it, but a script can still start one.",
    "Its web search runs at the vendor, and reaches no hook.",
    "It runs no hook that you have not trusted, nor any in a session started with --disable hooks.",
  ],
  // It warns at every start about a SessionEnd hook that asks for longer than it allows.
  handler: ({ event, command, timeoutSeconds }) => ({
    type: "command",
    command,
    timeout: event === "SessionEnd" ? 3 : timeoutSeconds,
  }),
  envelope: claudeEnvelope,
  read: (payload) => readCodex(payload, codexTools),
  reply: ({ ruling, message }) =>
    claudeReply({ ruling: ruling === "allow" ? ruling : "deny", message, nativeAllow: false }),

  offSwitches({ root, env }) {
    const configs = [join(root, ".codex/config.toml"), join(codexHome(env), "config.toml"), "/etc/codex/config.toml"];
    return [
      ...[...configs, "/etc/codex/managed_config.toml", requirements]
        .filter((path) => turnsHooksOff(readSettingsText(path)))
        .map((path) => `the hooks feature is off in ${path}`),
      ...(allowsOnlyManagedHooks(readSettingsText(requirements))
        ? [`allow_managed_hooks_only is set in ${requirements}`]
        : []),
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
