import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bashCall, HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";

test("setup hooks every client that it finds and imports its past, and uninstall takes every hook out", async () => {
  const ledger = TestLedger.forTest();
  const user = ledger.path("user");
  const env = { HOME: user, CLAUDE_CONFIG_DIR: "", GEMINI_CLI_HOME: "", CODEX_HOME: "" };
  const run = (...args: string[]) => ledger.run(args, { env });
  const write = (path: string, text: string) => {
    fs.mkdirSync(join(user, path, ".."), { recursive: true });
    fs.writeFileSync(join(user, path), text);
  };
  const settings = '{\n  "model": "opus"\n}\n';
  write(".claude/settings.json", settings);
  write(".gemini/settings.json", "{ broken");
  const line = (sessionId: string, uuid: string, type: string, content: unknown) =>
    JSON.stringify({
      type,
      sessionId,
      uuid,
      cwd: "/work/shop",
      timestamp: `2026-01-05T10:00:0${uuid}Z`,
      message: { content },
    });
  const past = (sessionId: string) => [
    line(sessionId, "1", "user", "Tidy up"),
    line(sessionId, "2", "assistant", [{ type: "tool_use", id: "a", name: "Bash", input: { command: "rm old.txt" } }]),
    line(sessionId, "3", "user", [{ type: "tool_result", tool_use_id: "a", content: "" }]),
  ];
  write(".claude/projects/shop/first.jsonl", past("first").join("\n"));
  write(".claude/projects/shop/fork.jsonl", `${past("fork").join("\n")}\n{"cut`);

  expect(await run("setup")).toMatchObject({ code: 2, stderr: expect.stringMatching(/90 days.*Give --yes/s) });
  expect(fs.existsSync(ledger.home)).toBe(false);
  const { code, stdout, stderr } = await run("setup", "--yes");
  expect([code, stderr]).toEqual([
    3,
    expect.stringMatching(/imported 3 events.*Skipped 1 line.*Gemini CLI: settings_invalid/s),
  ]);
  expect(stdout).toMatch(/> Tidy up\n.*rm old.txt.*Files deleted\n {2}old.txt.*http:\/\/127.0.0.1:\d+\/#lease=/s);
  expect((await ledger.json("sessions")).sessions).toMatchObject([
    { firstPrompt: "Tidy up", actions: 1, filesChanged: 1 },
  ]);

  // This hook keeps nothing itself, but it may be the first to deliver what the user's hook was asked to keep.
  const project = await new HookedProject(ledger, "claude-code", "claude-code").install();
  await project.send("PreToolUse", bashCall("1", "cat a.txt"));
  await expect.poll(() => ledger.json("actions", "--file", "a.txt"), { timeout: 20_000 }).toHaveLength(1);
  const moved = await new HookedProject(ledger, "codex", "moved").install(["--mode", "control"]);
  const gate = moved.command("PreToolUse");
  fs.renameSync(moved.root, ledger.path("elsewhere"));
  moved.root = ledger.path("elsewhere");

  const removal = JSON.parse((await run("uninstall", "--yes", "--json")).stdout);
  expect(removal).toMatchObject({
    removed: expect.arrayContaining([project.settingsFile]),
    switchedOff: [expect.any(String)],
    evidenceDeleted: false,
  });
  expect(fs.readFileSync(join(user, ".claude/settings.json"), "utf8")).toBe(settings);
  expect([fs.readdirSync(project.root), moved.command("PreToolUse")]).toEqual([[], gate]);
  expect(await moved.send("PreToolUse", bashCall("1", "ls"))).toMatchObject({ code: 0, stdout: "" });
  expect((await ledger.json("status")).running).toBe(false);
  expect(await ledger.sql("SELECT DISTINCT state FROM hook_health")).toEqual([{ state: "not_installed" }]);
  expect((await ledger.json("show", "first")).verdict).toBe("verified");

  // Its lines would deny every call once the home is gone.
  expect((await run("uninstall", "--yes", "--delete-evidence")).code).toBe(3);
  await moved.hooks(["remove"]);
  fs.writeFileSync(join(ledger.home, "mine.txt"), "");
  expect((await run("uninstall", "--yes", "--delete-evidence")).code).toBe(0);
  expect(fs.readdirSync(ledger.home)).toEqual(["mine.txt"]);
});
