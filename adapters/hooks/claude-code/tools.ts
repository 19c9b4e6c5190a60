// Claude Code's built-in tools. A test compares this table with the sdk-tools.d.ts that it ships.
import { quoted } from "../../../ingest/edge/shell/quoting.js";
import { harmless, mcpResource, objectOf, searched, stringsOf, type ToolShape, type ToolTable } from "../tools.js";

/** A subagent's own calls each come through the hook, unless it runs in the cloud. */
const subagent: ToolShape = { actionClass: ({ isolation }) => (isolation === "remote" ? "deploy" : "read_only") };

export const claudeTools: ToolTable = {
  Bash: { shell: "command" },
  PowerShell: { shell: ({ command }) => stringsOf(command).map((code) => `pwsh -Command ${quoted(code)}`) },
  Monitor: { actionClass: "network_external", shell: "command", urls: ({ ws }) => stringsOf(objectOf(ws).url) },
  Read: { actionClass: "read_only", reads: "file_path" },
  NotebookRead: { actionClass: "read_only", reads: "notebook_path" },
  LSP: { actionClass: "read_only", reads: "filePath", optional: true },
  LS: { actionClass: "read_only", reads: "path", optional: true },
  Glob: { actionClass: "read_only", reads: "path", optional: true },
  Grep: { actionClass: "read_only", reads: searched("path", "glob") },
  Write: { actionClass: "write_low", writes: "file_path" },
  Edit: { actionClass: "write_low", writes: "file_path" },
  MultiEdit: { actionClass: "write_low", writes: "file_path" },
  NotebookEdit: { actionClass: "write_low", writes: "notebook_path" },
  WebFetch: { actionClass: "network_external", urls: "url" },
  WebSearch: { actionClass: "network_external" },
  PushNotification: { actionClass: "network_external" },
  ReadMcpResourceTool: mcpResource,
  ReadMcpResourceDirTool: mcpResource,
  EnterWorktree: { actionClass: "write_low" },
  ExitWorktree: { actionClass: ({ discard_changes: discards }) => (discards ? "write_high" : "write_low") },
  Artifact: {
    actionClass: ({ action = "publish" }) =>
      action === "delete_asset"
        ? "write_high"
        : action === "publish" || action === "upload_asset"
          ? "data_export"
          : "network_external",
    reads: ({ file_path: one, file_paths: several }) => [...stringsOf(one), ...stringsOf(several)],
    writes: "out_dir",
    optional: true,
  },
  Projects: {
    actionClass: ({ method }) =>
      method === "project_delete" ? "write_high" : method === "project_write" ? "data_export" : "network_external",
    reads: "local_path",
    optional: true,
  },
  // A trigger starts an agent in the cloud, where no hook of this machine runs.
  RemoteTrigger: { actionClass: ({ action }) => (/^(list|get)/.test(String(action)) ? "network_external" : "deploy") },
  Workflow: { actionClass: "unclassified", reads: "scriptPath", optional: true },
  Agent: subagent,
  Task: subagent,
  // What a scheduled prompt or a skill goes on to do comes through the hook.
  CronCreate: { actionClass: "write_low" },
  CronDelete: { actionClass: "write_low" },
  ...harmless("Skill", "ToolSearch", "DeferredToolPlaceholder", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode"),
  ...harmless("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop", "BashOutput"),
  ...harmless("KillShell", "CronList", "ScheduleWakeup", "ListAgents", "ReportFindings", "ReadNotifications"),
  ...harmless("ListMcpResourcesTool", "RefreshMcpTools", "propose_skills", "ProposeGoal"),
  ...harmless("ShowOnboardingRolePicker", "OfferChromeSetup"),
};
