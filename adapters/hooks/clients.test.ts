// What the clients' declarations make of payloads and transcripts that a scripted session does not give.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { builtInPolicy } from "../../ingest/edge/gate/built-in-policy.js";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { readPayload } from "../../ingest/edge/hooks/hook-run.js";
import { callOf } from "../../ingest/edge/hooks/tool-call.js";
import { needData } from "../../test/support/outside.js";
import { scratchProject } from "../../test/support/project.js";
import { hookProviders } from "./providers.js";
import { shellUse, toolUse, trialJudge } from "./trial/ruling.js";

type Id = keyof typeof hookProviders;
const keys = { origin: "test", digestKey: Buffer.alloc(32, 1) };
const read = (id: Id, payload: object | string) =>
  readPayload(
    Buffer.from(typeof payload === "string" ? payload : JSON.stringify(payload)),
    hookProviders[id],
    keys,
    "1",
  );

const shell = { command: "make" };
const copilot = (text: unknown, result_type = "success") => ({
  ...{ hook_event_name: "PostToolUse", session_id: "s", timestamp: "t", tool_name: "Bash", tool_input: shell },
  tool_result: { result_type, text_result_for_llm: text },
});
const qwen = (llmContent: unknown) => ({
  ...{ hook_event_name: "PostToolUse", session_id: "s", tool_name: "run_shell_command", tool_input: shell },
  tool_response: { llmContent },
});
const trailer = (code: string, signal = "(none)") => `\nExit Code: ${code}\nSignal: ${signal}\nProcess Group PGID: 7`;
const opencode = (metadata: object, output = "") => ({
  ...{ event: "tool.execute.after", session: "s", tool: "bash", callID: "c", args: shell },
  result: { output, metadata },
});
const cursor = (tool_output: unknown) => ({
  ...{ hook_event_name: "postToolUse", cursor_version: "3", conversation_id: "s" },
  ...{ tool_name: "Shell", tool_input: shell, tool_use_id: "c", tool_output },
});

test.for([
  ["copilot", copilot("<shellId: 0 completed with exit code 0>\n<shellId: 0 completed with exit code 2>"), "failed 2"],
  ["copilot", copilot("<command started in background with shellId: 1>"), "unknown background"],
  ["copilot", copilot("Done, in words that a newer release might use"), "unknown no_exit_code"],
  ["copilot", copilot({ newer: "shape" }), "unknown no_exit_code"],
  ["copilot", copilot("", "postponed"), "unknown stopped"],
  ["qwen", qwen(`Output: (empty)${trailer("1")}`), "failed 1"],
  ["qwen", qwen(`Output: ${trailer("0")}${trailer("2")}\n\nNote: that took long.`), "failed 2"],
  ["qwen", qwen(`Output: (empty)${trailer("(none)", "9")}`), "failed signal"],
  ["qwen", qwen("Background shell started.\nid: bg_1"), "unknown background"],
  ["qwen", qwen([{ text: "a newer shape" }]), "unknown no_exit_code"],
  ["opencode", opencode({ exit: 3 }), "failed 3"],
  ["opencode", opencode({ exit: null }, "<shell_metadata>\nUser aborted the command"), "failed interrupted"],
  ["opencode", opencode({ exitCode: 3 }), "unknown no_exit_code"],
  ["cursor", cursor('{"exitCode":0,"stdout":""}'), "completed"],
  ["cursor", cursor('{"exitCode":4}'), "failed 4"],
  ["cursor", cursor("plain text"), "unknown no_exit_code"],
] as const)("a command of %s's completes only with the exit code 0 (%#)", ([id, payload, expected]) => {
  const [{ outcome }]: any = read(id, payload).clientEvents;
  expect([outcome.phase, outcome.exitCode ?? outcome.cause].join(" ").trim()).toBe(expected);
});

test.for(Object.values(hookProviders))("$id's unknown event is noted in its session", ({ id }) => {
  const payload = { hook_event_name: "Newer", event: "newer", session_id: "s", session: "s" };
  expect(read(id, payload).hookRun).toMatchObject({ sessionId: expect.any(String), steps: [{ type: "unreadable" }] });
});

test("a batch keeps the calls that can be read, and notes the rest", () => {
  const tool_calls = [{ tool_name: "glob", tool_call_id: "a", added: 1 }, { newer: true }];
  const { steps } = read("qwen", { hook_event_name: "PostToolBatch", session_id: "s", tool_calls }).hookRun;
  expect(steps.map(({ type }) => type)).toEqual(["over", "unreadable"]);
});

test("Qwen Code's captured session has one prompt, and no turn ends before its stop", (context) => {
  const lines = readFileSync(needData(context, "more-hook-payloads/qwen/hooks.jsonl"), "utf8").trim().split("\n");
  const types = lines.flatMap((line) => read("qwen", line).clientEvents.map(({ type }) => type));
  const boundaries = types.filter((type) => type !== "request" && type !== "result");
  expect(boundaries).toEqual(["session_started", "turn_ended", "prompted", "turn_ended"]);
});

test("Claude Code's hook knows Cursor's payload, with its byte order mark and its empty folder", () => {
  const payload = { ...cursor(undefined), hook_event_name: "preToolUse", cwd: "", workspace_roots: ["/work"] };
  expect(read("claude-code", `\uFEFF${JSON.stringify(payload)}`)).toMatchObject({
    hookRun: { guest: "cursor" },
    clientEvents: [{ type: "request", use: { shell: "make", callId: "c" } }],
    cwd: "/work",
    needsAnswer: true,
  });
});

test("a Copilot subagent's calls are its parent session's, and its prompt and its stop are not", () => {
  const within = { session_id: "sub", agent_id: "sub", agent_type: "explore", parent_agent_id: "s", timestamp: "t" };
  const call = read("copilot", { ...copilot(""), ...within });
  expect(call.hookRun.sessionId).toBe(read("copilot", copilot("")).hookRun.sessionId);
  expect(call.clientEvents).toMatchObject([{ use: { subagent: "explore" } }]);
  for (const hook_event_name of ["UserPromptSubmit", "Stop"])
    expect(read("copilot", { ...within, hook_event_name, prompt: "Look" }).clientEvents).toEqual([]);
});

const judge = scratchProject();
const patch = (path: string) => `*** Begin Patch\n*** Update File: ${path}\n*** End Patch`;

test.for([
  ["copilot", "Edit", patch(".git/config"), "protected_path"],
  ["copilot", "Grep", { pattern: "x", paths: ["src", "."], glob: ".env" }, "secret_path"],
  ["opencode", "apply_patch", { patchText: patch(".git/config") }, "protected_path"],
  ["opencode", "grep", { pattern: "x", include: ".env" }, "secret_path"],
  ["qwen", "monitor", { command: "cat .env" }, "secret_path"],
  ["cursor", "Delete", { file_path: ".git/config" }, "protected_path"],
] as const)("%s's %s is judged by what it touches", ([id, tool, input, reason]) => {
  expect(judge(defaultPolicy, toolUse(id, tool, input)!).decision.reasons).toContain(reason);
});

test.for(Object.values(hookProviders))("the default policy protects $id's settings", (client) => {
  for (const path of [...client.settingsFiles, client.projectSettings]) {
    const { reasons } = judge(defaultPolicy, { shell: `echo > ${path}` }).decision;
    expect([path, reasons]).toEqual([path, expect.arrayContaining(["protected_path"])]);
  }
});

test.for(Object.values(hookProviders))("a change to $id's settings raises an alert", (client) => {
  const roots = { userHome: "/home/dev", ledgerHome: "/home/dev/.evidence-ledger", temporary: "/tmp" };
  const trial = trialJudge(builtInPolicy(), roots);
  for (const path of [...client.settingsFiles, client.projectSettings]) {
    const call = callOf(shellUse("claude-code", `echo > ${path}`)!, "coder", "/srv/shop", "/srv/shop");
    const rules = trial({ call, provider: client.id }).alerts.map(({ rule }) => rule);
    expect([path, rules]).toEqual([path, expect.arrayContaining(["agent-settings-changed"])]);
  }
});

test("opencode's cached input and its reasoning are counted with the rest", () => {
  const tokens = { input: 10, output: 5, reasoning: 2, cache: { read: 100, write: 20 } };
  const line = {
    session: "s",
    id: "m",
    reply: { modelID: "claude-sonnet-4-6", tokens, time: { created: 1, completed: 2 } },
  };
  expect(hookProviders.opencode.transcripts!.parser("").read(line)).toMatchObject([
    { vendor: "anthropic", reply: { tokens: { inputTokens: 130, outputTokens: 7, cacheReadTokens: 100 } } },
  ]);
});
