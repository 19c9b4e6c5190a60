import { expect, test } from "vitest";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { scratchProject } from "../../test/support/project.js";
import { providerOf, toolUse } from "./trial/ruling.js";

const judge = scratchProject();
const policy = defaultPolicy.replace('hosts: ["*"]', 'hosts: ["*", "!bad.example"]');

test.for([
  ["Grep", { pattern: "a", glob: "*.js,.env" }, "secret_path"],
  ["Grep", { pattern: "a", glob: "*.js .env*" }, "secret_path"],
  ["Grep", { pattern: "a", glob: "**/*.{pem,crt}" }, "secret_path"],
  ["Grep", { pattern: "a", glob: "*.{js,json},!.env" }, "class:read_only"],
  ["Grep", { pattern: "a", glob: "{a,b}".repeat(20) }, "unreadable"],
  ["grep_search", { pattern: "a", include_pattern: "{*.js,.env}" }, "secret_path"],
  ["read_many_files", { include: ["{README.md,.env}"] }, "secret_path"],
  ["Monitor", { ws: { url: "wss://bad.example/feed" } }, "host_not_allowed"],
  ["Monitor", { command: "ls", ws: { url: "wss://bad.example/feed" } }, "host_not_allowed"],
  ["ExitWorktree", { action: "remove", discard_changes: true }, "class:write_high"],
  ["ExitWorktree", { action: "keep" }, "class:write_low"],
  ["Artifact", { file_path: "page.html" }, "class:data_export"],
  ["Artifact", { action: "upload_asset", file_paths: ["a.png", ".env"] }, "secret_path"],
  ["Artifact", { action: "read_asset", out_dir: "/etc" }, "path_not_allowed"],
  ["Projects", { method: "project_write", local_path: "~/.aws/credentials" }, "secret_path"],
  ["PowerShell", { command: "Remove-Item -Recurse src" }, "class:write_high"],
  ["PowerShell", { command: "Get-Content -Path .env" }, "secret_path"],
  ["PowerShell", { command: "[IO.File]::Delete('a')" }, "shell_syntax"],
  ["Agent", { prompt: "a", isolation: "remote" }, "class:deploy"],
  ["ReadMcpResourceTool", { server: "a", uri: "file:///etc/shadow" }, "secret_path"],
  [
    "Bash",
    { command: "ls; apply_patch <<E\n*** Begin Patch\n*** Delete File: .codex/hooks.json\nE" },
    "protected_path",
  ],
  ["mcp__files__read_text_file", { path: ".env" }, "secret_path"],
  ["mcp__files__readMany", { options: { filePaths: ["a", "~/.ssh/id_rsa"] } }, "secret_path"],
  ["mcp__files__open", { what: "/etc/shadow" }, "secret_path"],
  ["mcp__files__write_file", { path: ".claude/settings.local.json", content: "{}" }, "protected_path"],
  ["mcp__files__move_file", { source: ".claude", destination: "old" }, "protected_path"],
  ["mcp__files__copy_file", { source: "/etc/hosts", destination: "hosts" }, "class:unclassified"],
  ["mcp__files__write_file", { path: "notes.md", content: "./.env" }, "class:unclassified"],
  ["mcp__web__fetch", { url: "https://bad.example/a" }, "host_not_allowed"],
  ["mcp__web__request", { path: "/api/users", body: "https://bad.example" }, "class:unclassified"],
  ["SomeNewTool", { files: [".env"] }, "secret_path"],
] as const)("%s with %j gives %s", ([tool, input, reason]) => {
  const use = toolUse(providerOf(tool) ?? "claude-code", tool, input)!;
  expect(use.isUnreadable ? "unreadable" : judge(policy, use).decision.reasons![0]).toBe(reason);
});
