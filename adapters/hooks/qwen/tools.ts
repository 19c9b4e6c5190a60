import { harmless, mcpResource, searched, type ToolTable } from "../tools.js";

export const qwenTools: ToolTable = {
  run_shell_command: { shell: "command", folder: "directory" },
  monitor: { shell: "command", folder: "directory" },
  read_file: { actionClass: "read_only", reads: "file_path" },
  zoom_image: { actionClass: "read_only", reads: "file_path", optional: true },
  lsp: { actionClass: "read_only", reads: "filePath", optional: true },
  list_directory: { actionClass: "read_only", reads: "path", optional: true },
  glob: { actionClass: "read_only", reads: "path", optional: true },
  grep_search: { actionClass: "read_only", reads: searched("path", "glob") },
  write_file: { actionClass: "write_low", writes: "file_path" },
  edit: { actionClass: "write_low", writes: "file_path" },
  notebook_edit: { actionClass: "write_low", writes: "notebook_path" },
  web_fetch: { actionClass: "network_external", urls: "url" },
  web_search: { actionClass: "network_external" },
  read_mcp_resource: mcpResource,
  save_memory: { actionClass: "write_low" },
  enter_worktree: { actionClass: "write_low" },
  // What a subagent, a scheduled prompt or a skill goes on to do comes through the hook.
  cron_create: { actionClass: "write_low" },
  cron_delete: { actionClass: "write_low" },
  ...harmless("agent", "list_agents", "skill", "cron_list", "loop_wakeup", "tool_search", "ask_user_question"),
  ...harmless(
    "todo_write",
    "task_create",
    "task_update",
    "task_list",
    "task_stop",
    "enter_plan_mode",
    "exit_plan_mode",
  ),
  ...harmless("get_goal", "update_goal", "propose_goal", "structured_output", "report_findings"),
};
