import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { pluginLayout } from "../layouts/plugin.js";
import type { HookProvider } from "../provider.js";
import { variablesOn } from "../switches.js";
import { opencodeEnvelope, readOpencode } from "./payloads.js";
import { opencodeTools } from "./tools.js";
import { opencodeTranscripts } from "./transcript.js";

const folder = (env: NodeJS.ProcessEnv): string => join(env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
const userSettings = (env: NodeJS.ProcessEnv): string => join(folder(env), "plugins/evidence-ledger.js");
const database = (env: NodeJS.ProcessEnv): string =>
  resolve(env.XDG_DATA_HOME || join(homedir(), ".local/share"), "opencode", env.OPENCODE_DB || "opencode.db");

export const opencode: HookProvider = {
  id: "opencode",
  title: "opencode",
  testedWith: "1.19.5",
  programs: ["opencode"],
  folder,
  variables: ["XDG_CONFIG_HOME"],
  tools: opencodeTools,
  transcripts: opencodeTranscripts(database),

  // biome-ignore format: in the order that they fire
  events: ["session.created", "chat.message", "tool.execute.before", "tool.execute.after", "tool.failed", "session.idle", "dispose"],
  gateEvent: "tool.execute.before",
  // A plugin can only let a call run, or throw an error for the model to read.
  controls: { ask: false, steer: true },
  envelope: opencodeEnvelope,
  read: readOpencode,
  reply: ({ ruling, message }) => (ruling === "allow" ? "" : JSON.stringify({ deny: message })),

  projectSettings: ".opencode/plugins/evidence-ledger.js",
  userSettings,
  settingsFiles: [
    "./.opencode/plugins",
    "./.opencode/plugin",
    "~/.config/opencode/plugins",
    "~/.config/opencode/plugin",
  ],
  layout: pluginLayout(new URL("plugin.js", import.meta.url)),
  loadsFromSubfolders: true,
  startVariable: "LEDGER_STARTED_IN",
  handler: ({ command, isGated, direct }) => ({ command, isGated, ...direct }),

  offSwitches: ({ path, env }) =>
    variablesOn(env, "OPENCODE_PURE", ...(path === userSettings(env) ? [] : ["OPENCODE_DISABLE_PROJECT_CONFIG"])),
  bypasses: [
    "A session started with --pure loads no plugin.",
    "If the plugin's file is damaged, it skips the plugin without a word and runs every call.",
    "Another plugin can change a call after this one has seen it.",
    "A file named with @ in a prompt reaches the model with no tool call.",
  ],
  advice: "opencode adds files of its own, such as a .gitignore, to a folder that has a plugin.",
};
