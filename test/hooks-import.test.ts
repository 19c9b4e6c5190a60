import fs from "node:fs";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

const secret = "canary-09be41";

function transcript(sessionId: string, calls: [id: string, command: string, result?: object][]): string[] {
  const line = (type: string, block: object, second: number) =>
    JSON.stringify({
      type,
      sessionId,
      cwd: `/${secret}`,
      timestamp: `2026-01-05T10:00:0${second}Z`,
      message: { content: [block] },
    });
  return [
    JSON.stringify({ type: "user", sessionId, message: { content: `a prompt with ${secret}` } }),
    ...calls.flatMap(([id, command, result]) => [
      line("assistant", { type: "tool_use", id, name: "Bash", input: { command } }, 1),
      ...(result ? [line("user", { type: "tool_result", tool_use_id: id, content: secret, ...result }, 3)] : []),
    ]),
  ];
}

const importing = (agent: string, path: string) => [
  "import",
  "--format",
  "claude-transcript",
  "--agent",
  agent,
  ledger.path(path),
];

test("a folder of transcripts gives each call its outcome, skips what a hook recorded, and stores no content", async () => {
  const project = await new HookedProject(ledger, "claude-code", "live").install();
  await project.send("PreToolUse", bashCall("hooked", "ls"));
  await expect.poll(() => project.actions(), { timeout: 20_000 }).toHaveLength(1);
  const lines = transcript(project.session, [
    ["hooked", "ls", {}],
    ["ran", `git push ${secret}`, {}],
    ["failed", "false", { is_error: true, content: `Exit code 1\n${secret}` }],
    ["refused", "rm x", { is_error: true, content: "The user doesn't want to proceed with this tool use." }],
    ["open", "sleep 9"],
  ]);
  fs.mkdirSync(ledger.path("past/deep"), { recursive: true });
  fs.writeFileSync(ledger.path("past/deep/a.jsonl"), `${lines.join("\n")}\n{"cut\n${lines[1]?.replace("Bash", "")}`);

  const { code, stderr } = await ledger.run(importing("past", "past"));
  expect([code, stderr]).toEqual([
    3,
    expect.stringMatching(/deep\/a.jsonl line 11: json_invalid.*line 12: event_invalid/s),
  ]);
  const rows = await ledger.sql("SELECT * FROM actions WHERE agent = 'past' ORDER BY first_log_index");
  expect(rows.map(({ call_id, state, cause }) => [call_id, state, cause])).toEqual([
    ["ran", "completed", null],
    ["failed", "failed", "exit_code"],
    ["refused", "unknown", "stopped"],
    ["open", "unknown", "no_result"],
  ]);
  expect(rows[0]).toMatchObject({ trust: "imported", verdict: "verified", commands: ["git push"], duration_ms: 2000 });
  expect(filesHolding(ledger.home, secret)).toEqual([]);
});

test("a transcript that has grown, or was saved another way, adds only what is new", async () => {
  const lines = transcript("growing", [["a", "ls", {}]]);
  fs.writeFileSync(ledger.path("early.jsonl"), lines.slice(0, -1).join("\n"));
  fs.writeFileSync(ledger.path("late.jsonl.gz"), gzipSync(`\uFEFF${lines.join("\r\n\r\n")}\r\n`));
  await ledger.ok(...importing("grown", "early.jsonl"));
  expect(await ledger.json(...importing("grown", "late.jsonl.gz"))).toMatchObject({
    imported: 1,
    repeats: 1,
    refused: 0,
  });
  expect(await ledger.sql("SELECT state, verdict FROM actions WHERE agent = 'grown'")).toEqual([
    { state: "completed", verdict: "verified" },
  ]);
});
