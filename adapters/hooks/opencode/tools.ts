import { patchedFiles } from "../../../ingest/edge/shell/patch.js";
import { harmless, searched, stringsOf, type ToolTable } from "../tools.js";

export const opencodeTools: ToolTable = {
  bash: { shell: "command", folder: "workdir" },
  read: { actionClass: "read_only", reads: "filePath" },
  lsp: { actionClass: "read_only", reads: "filePath", optional: true },
  list: { actionClass: "read_only", reads: "path", optional: true },
  glob: { actionClass: "read_only", reads: "path", optional: true },
  grep: { actionClass: "read_only", reads: searched("path", "include") },
  write: { actionClass: "write_low", writes: "filePath" },
  edit: { actionClass: "write_low", writes: "filePath" },
  apply_patch: { actionClass: "write_low", writes: ({ patchText }) => stringsOf(patchText).flatMap(patchedFiles) },
  webfetch: { actionClass: "network_external", urls: "url" },
  websearch: { actionClass: "network_external" },
  // A subagent's own calls each come through the plugin. `invalid` stands in for a call to a tool that does not exist.
  ...harmless("task", "skill", "todowrite", "todoread", "question", "plan_enter", "plan_exit", "invalid"),
};
