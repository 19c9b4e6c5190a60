// Copilot CLI's tools, by the names that its hooks give them: Claude Code's, where there is one. The arguments are its own.
import { patchedFiles } from "../../../ingest/edge/shell/patch.js";
import { harmless, searched, stringsOf, type ToolTable } from "../tools.js";

export const copilotTools: ToolTable = {
  Bash: { shell: "command" },
  Read: { actionClass: "read_only", reads: "path" },
  Write: { actionClass: "write_low", writes: "path" },
  // With OpenAI's models this is apply_patch, whose whole input is the patch.
  Edit: {
    actionClass: "write_low",
    textIs: "input",
    writes: ({ path, input, patch }) => [...stringsOf(path), ...stringsOf([input, patch]).flatMap(patchedFiles)],
  },
  Grep: {
    actionClass: "read_only",
    reads: ({ paths, path, glob }) => {
      const folders = [...stringsOf(paths), ...stringsOf(path)];
      return (folders.length > 0 ? folders : ["."]).flatMap((folder) => searched("folder", "glob")({ folder, glob }));
    },
  },
  Glob: {
    actionClass: "read_only",
    reads: ({ paths, path }) => [...stringsOf(paths), ...stringsOf(path)],
    optional: true,
  },
  WebFetch: { actionClass: "network_external", urls: "url" },
  WebSearch: { actionClass: "network_external" },
  // A subagent's own calls each come through the hook.
  ...harmless("Agent", "read_agent", "write_agent", "list_agents", "skill", "AskUserQuestion", "TodoWrite"),
  ...harmless("read_bash", "stop_bash", "list_bash", "report_intent", "task_complete", "exit_plan_mode"),
  // These two query the client's own notes of its sessions.
  ...harmless("sql", "session_store_sql", "fetch_copilot_cli_documentation"),
};

const hookNames = new Map([
  ["bash", "Bash"],
  ["powershell", "Bash"],
  ["view", "Read"],
  ["create", "Write"],
  ["edit", "Edit"],
  ["str_replace_editor", "Edit"],
  ["apply_patch", "Edit"],
  ["grep", "Grep"],
  ["rg", "Grep"],
  ["glob", "Glob"],
  ["web_fetch", "WebFetch"],
  ["web_search", "WebSearch"],
  ["ask_user", "AskUserQuestion"],
  ["update_todo", "TodoWrite"],
  ["task", "Agent"],
]);

/** What a hook calls the tool that has this name in a transcript. */
export const hookNameOf = (name: string): string => hookNames.get(name) ?? name;
