import { expanded, harmless, mcpResource, searched, stringsOf, type ToolTable, textOf } from "../tools.js";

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
