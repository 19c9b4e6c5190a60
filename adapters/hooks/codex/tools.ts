import { patchedFiles } from "../../../ingest/edge/shell/patch.js";
import { harmless, mcpResource, type ToolTable, textOf } from "../tools.js";

export const codexTools: ToolTable = {
  // Its hooks call exec_command "Bash", and are not told whether the command got a terminal.
  Bash: { shell: "command", folder: "workdir", hasTerminal: true },
  apply_patch: { actionClass: "write_low", writes: ({ command }) => patchedFiles(textOf(command) ?? "") },
  view_image: { actionClass: "read_only", reads: "path" },
  read_mcp_resource: mcpResource,
  request_permissions: { actionClass: "security" },
  request_plugin_install: { actionClass: "security" },
  // A subagent's own calls each come through the hook.
  ...harmless(
    "spawn_agent",
    "wait_agent",
    "close_agent",
    "resume_agent",
    "send_input",
    "send_message",
    "followup_task",
  ),
  ...harmless("interrupt_agent", "list_agents", "list_agent_models", "create_goal", "get_goal", "update_goal"),
  ...harmless("update_plan", "request_user_input", "tool_search", "sleep", "get_context_remaining", "new_context"),
  ...harmless("request_user_input_async", "send_message_to_user_async", "clock__curr_time"),
  ...harmless("list_mcp_resources", "list_mcp_resource_templates", "list_available_plugins_to_install"),
};
