import { homedir } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { claudeEnvelope } from "../claude-dialect.js";
import { jsonLayout } from "../layouts/json.js";
import type { HookProvider, Layer } from "../provider.js";
import { objectOf, stringsOf } from "../tools.js";
import { readGeminiCli } from "./payloads.js";
import { geminiTools } from "./tools.js";
import { geminiTranscripts } from "./transcript.js";

const handlerName = "evidence-ledger";
const geminiFolder = (env: NodeJS.ProcessEnv): string => join(env.GEMINI_CLI_HOME || homedir(), ".gemini");
const userSettings = (env: NodeJS.ProcessEnv): string => join(geminiFolder(env), "settings.json");
const systemSettings =
  process.platform === "darwin"
    ? "/Library/Application Support/GeminiCli/settings.json"
    : "/etc/gemini-cli/settings.json";

export const geminiCli: HookProvider = {
  id: "gemini-cli",
  title: "Gemini CLI",
  testedWith: "0.72.0",
  programs: ["gemini"],
  folder: geminiFolder,
  variables: ["GEMINI_CLI_HOME"],
  tools: geminiTools,
  transcripts: geminiTranscripts((env) => join(geminiFolder(env), "tmp")),
  events: ["SessionStart", "BeforeAgent", "BeforeTool", "Notification", "AfterTool", "AfterAgent", "SessionEnd"],
  gateEvent: "BeforeTool",
  // If a hook answers "ask" when no person is present, Gemini CLI hangs.
  controls: { ask: false, steer: false },
  projectSettings: ".gemini/settings.json",
  userSettings,
  loadsFromSubfolders: false,
  settingsFiles: ["./.gemini/settings.json", "~/.gemini/settings.json"],
  layout: jsonLayout({
    isGrouped: true,
    acceptsComments: true,
    acceptsBom: false,
    keyTypes: { hooksConfig: "object" },
    entries: { shape: z.union([z.object({ matcher: z.nullish(z.string()) }), z.string()]) },
  }),
  startVariable: "GEMINI_PROJECT_DIR",
  advice: "Gemini CLI loads a project's hooks only when it is started in this very folder, and trusts it.",
  bypasses: [
    "A session started in another folder, or with --skip-trust, runs no hook of this project.",
    "A file named with @ in a prompt reaches the model with no tool call.",
  ],
  envelope: claudeEnvelope,
  handler: ({ command, timeoutSeconds }) => ({
    name: handlerName,
    type: "command",
    command,
    timeout: timeoutSeconds * 1000,
  }),
  reply: ({ ruling, message }) => (ruling === "allow" ? "" : JSON.stringify({ decision: "deny", reason: message })),
  read: (payload) => readGeminiCli(payload, geminiTools),

  offSwitches({ root, env, layer }) {
    const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || systemSettings;
    const layers = [system, join(root, ".gemini/settings.json"), userSettings(env)].map((path) => layer(path));
    const config = ({ values }: Layer): Record<string, unknown> => objectOf(values.hooksConfig);
    const deciding = layers.find((one) => config(one).enabled !== undefined);
    const trust = layer(join(dirname(userSettings(env)), "trustedFolders.json"));
    const nearest = Object.keys(trust.values)
      .filter((folder) => `${root}/`.startsWith(join(folder, "/")))
      .sort((left, right) => right.length - left.length)[0];
    return [
      ...(deciding && config(deciding).enabled === false ? [`hooksConfig.enabled is false in ${deciding.path}`] : []),
      ...layers
        .filter((one) => stringsOf(config(one).disabled).includes(handlerName))
        .map(({ path }) => `hooksConfig.disabled lists ${handlerName} in ${path}`),
      ...(nearest && trust.values[nearest] === "DO_NOT_TRUST" ? [`this folder is untrusted in ${trust.path}`] : []),
    ];
  },
};
