import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { HookProvider, Layer } from "../provider.js";
import { expanded, harmless, mcpResource, objectOf, searched, stringsOf, type ToolTable, textOf } from "../tools.js";
import { readGeminiCli } from "./payloads.js";

export const geminiTools: ToolTable = {
  run_shell_command: { shell: "command", folder: "dir_path" },
  read_file: { actionClass: "read_only", reads: "file_path" },
  read_many_files: { actionClass: "read_only", reads: ({ include }) => expanded(stringsOf(include)) ?? [] },
  list_directory: { actionClass: "read_only", reads: "dir_path", optional: true },
  glob: { actionClass: "read_only", reads: "dir_path", optional: true },
  grep_search: { actionClass: "read_only", reads: searched("dir_path", "include_pattern") },
  search_file_content: { actionClass: "read_only", reads: searched("dir_path", "include_pattern") },
  write_file: { actionClass: "write_low", writes: "file_path" },
  replace: { actionClass: "write_low", writes: "file_path" },
  web_fetch: {
    actionClass: "network_external",
    urls: ({ url, prompt }) => [...stringsOf(url), ...(textOf(prompt)?.match(/\bhttps?:\/\/\S+/gi) ?? [])],
  },
  google_web_search: { actionClass: "network_external" },
  ...harmless("invoke_agent", "complete_task", "activate_skill", "ask_user", "enter_plan_mode", "exit_plan_mode"),
  read_mcp_resource: mcpResource,
  ...harmless("list_mcp_resources", "list_background_processes", "read_background_output", "tracker_visualize"),
  ...harmless(
    "tracker_create_task",
    "tracker_update_task",
    "tracker_get_task",
    "tracker_list_tasks",
    "tracker_add_dependency",
  ),
  ...harmless("write_todos", "update_topic", "get_internal_docs"),
};

const handlerName = "evidence-ledger";
const userSettings = (env: NodeJS.ProcessEnv): string =>
  join(env.GEMINI_CLI_HOME || homedir(), ".gemini/settings.json");
const systemSettings =
  process.platform === "darwin"
    ? "/Library/Application Support/GeminiCli/settings.json"
    : "/etc/gemini-cli/settings.json";

export const geminiCli: HookProvider = {
  id: "gemini-cli",
  title: "Gemini CLI",
  tools: geminiTools,
  events: ["SessionStart", "BeforeAgent", "BeforeTool", "Notification", "AfterTool", "AfterAgent", "SessionEnd"],
  gateEvent: "BeforeTool",
  // Asked with nobody there, Gemini CLI hangs.
  controls: { ask: false, steer: false },
  projectSettings: ".gemini/settings.json",
  userSettings,
  loadsFromSubfolders: false,
  acceptsComments: true,
  acceptsBom: false,
  keyTypes: { hooksConfig: "object" },
  startVariable: "GEMINI_PROJECT_DIR",
  advice: "Gemini CLI loads a project's hooks only when it is started in this very folder, and trusts it.",
  bypasses: [
    "A session started in another folder, or with --skip-trust, runs no hook of this project.",
    "A file named with @ in a prompt reaches the model with no tool call.",
  ],
  handler: (command, timeoutSeconds) => ({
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
