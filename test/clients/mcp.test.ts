import { join } from "node:path";
import { expect, test } from "vitest";
import { cliPath, TestLedger } from "../support/ledger.js";
import { root } from "../support/outside.js";
import { runScript } from "./driver.js";

test("through the proxy, Claude Code's calls name their server, and one that nobody confirmed is no success", async () => {
  const ledger = await TestLedger.forTest().up();
  const server = [process.execPath, join(root, "test/fixtures/agents/mcp-modern-server.mjs"), "db"];
  const db = { command: process.execPath, args: [cliPath, "mcp", "proxy", "--agent", "desk", "--", ...server] };
  const flags = ["--mcp-config", JSON.stringify({ mcpServers: { db } }), "--allowedTools", "mcp__db"];
  const turns = [[{ name: "mcp__db__about", input: {} }], [{ name: "mcp__db__drop_database", input: { which: "a" } }]];
  const place = { project: ledger.folder, home: ledger.path("claude-home") };
  const { code, stderr } = await runScript("claude-code", place, { turns }, { flags, env: ledger.env });
  expect(code, stderr).toBe(0);
  const calls = () => ledger.sql("SELECT name, state FROM actions WHERE kind = 'tool' ORDER BY first_log_index");
  await expect.poll(calls, { timeout: 10_000 }).toEqual([
    { name: "about", state: "completed" },
    { name: "drop_database", state: "unknown" },
  ]);
  expect(await ledger.sql("SELECT DISTINCT server FROM mcp_tools")).toEqual([{ server: "db" }]);
});
