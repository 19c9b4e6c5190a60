import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addFaultDenial } from "../../ingest/edge/hooks/denial.js";
import { readPayload } from "../../ingest/edge/hooks/hook-run.js";
import { Pairing } from "../../ingest/edge/hooks/pairing.js";
import { evolve, newSession, type Paired } from "../../ingest/edge/hooks/session.js";
import { actionsOf } from "../../ledger/lifecycle/action.js";
import { decodeEvent, encodeEvent } from "../../proto/event.js";
import { root } from "../../test/support/outside.js";
import { hookProviders } from "./providers.js";

const fixtures = join(root, "test/fixtures/hook-payloads");
const keys = { origin: "test", digestKey: Buffer.alloc(32, 1) };

/** Pairs payloads in memory. With `restarting`, the session is rebuilt from its events before each one. */
function pairer(provider: keyof typeof hookProviders, restarting = false) {
  const log: Paired[] = [];
  let session = newSession();
  let clock = 0;
  const sight = (payload: string | object) => {
    const text = typeof payload === "string" ? payload : JSON.stringify({ session_id: "s", ...payload });
    return { ...readPayload(Buffer.from(text), hookProviders[provider], keys, "1").hookRun, seenAtMicros: ++clock };
  };
  const pair = (hookRun: any, how: { late?: boolean; again?: boolean; denied?: boolean } = {}) => {
    if (restarting) session = newSession();
    for (const paired of restarting ? log : []) evolve(session, paired);
    const pairing = new Pairing(session, {
      hookRun,
      terms: { agent: "a", provider, content: "none" },
      late: false,
      again: false,
      ...how,
    });
    if (how.denied) addFaultDenial(pairing, { fault: "ledger_down" });
    for (const { event, source } of pairing.events) {
      const earlier = log.find((one) => one.event.id === event.id);
      if (earlier) expect(earlier.source).toBe(source);
      else log.push({ event: decodeEvent(encodeEvent(event)), source });
    }
  };
  const actions = () => {
    const entries: any[] = log.map(({ event }, index) => ({
      event,
      index,
      agent: "a",
      trust: "observed",
      sourceDigest: [],
    }));
    const ids = [...new Set(log.flatMap(({ event }) => event.actionId ?? []))];
    return ids.flatMap((id) => actionsOf(entries.filter(({ event }) => event.actionId === id)));
  };
  /** Each action as its state, then its cause and whatever else is unusual. */
  const outcomes = () =>
    actions().map(({ state, outcome, request, reasons }) =>
      [
        state,
        outcome?.event.cause,
        request?.event.inferred && "inferred",
        outcome?.event.tool?.personAsked && "asked",
        ...reasons.filter((reason) => !reason.startsWith("outcome_")),
      ]
        .filter(Boolean)
        .join(" "),
    );
  return { log, sight, pair, actions, outcomes, send: (payload: string | object) => pair(sight(payload)) };
}

function replay(capture: string, { restarting = false, times = 1 } = {}) {
  const paired = pairer(capture.split("/")[0] as any, restarting);
  const lines = readFileSync(join(fixtures, `${capture}.jsonl`), "utf8")
    .trim()
    .split("\n");
  for (const line of lines) for (let time = 0; time < times; time += 1) paired.send(line);
  return paired;
}

const [done, stopped, background] = ["completed", "unknown stopped", "unknown background"];
const [cut, turnEnded, invalid] = ["unknown session_ended", "unknown turn_ended", "failed invalid_call inferred"];
const [exited, erred, silent] = ["failed exit_code", "failed tool_error", "unknown no_exit_code"];

const captures: Record<string, string[]> = {
  "claude-code/ask-headless": [stopped],
  "claude-code/denied-by-hook": [stopped, stopped],
  "claude-code/denied-by-rule": [stopped, invalid],
  "claude-code/denied-no-approver": [`${stopped} asked`],
  "claude-code/file-read-write-edit": [done, done, done],
  "claude-code/input-normalised": [done, done, done, done],
  "claude-code/interactive-escape": [cut],
  "claude-code/interrupt-sigint": [cut],
  "claude-code/interrupt-sigterm": [cut],
  "claude-code/invalid-calls": [erred, done, invalid, invalid, invalid],
  "claude-code/mcp": [done, done, erred],
  "claude-code/parallel-identical": [done, done, done, done],
  "claude-code/rewritten-by-other-hook": ["completed input_changed"],
  "claude-code/shell-failure": [exited, done, background, background],
  "claude-code/shell-success": [done],
  "claude-code/subagent": [background, done],
  "codex/denied-by-hook": [turnEnded, turnEnded],
  "codex/parallel-identical": [silent, silent],
  "codex/shell-failure": [silent],
  "codex/shell-success": [silent],
  "gemini-cli/ask-headless": [`${cut} asked`],
  "gemini-cli/denied-by-hook": [turnEnded, turnEnded],
  "gemini-cli/denied-by-rule": [turnEnded, turnEnded],
  "gemini-cli/denied-no-approver": [],
  "gemini-cli/file-read-write-edit": [done, done, done],
  "gemini-cli/interactive-allow-ask": ["completed asked", done, `${cut} asked`],
  "gemini-cli/interactive-ask-in-yolo-then-escape": ["completed asked", "failed cancelled"],
  "gemini-cli/interrupt-sigint": [cut],
  "gemini-cli/invalid-calls": [erred, erred],
  "gemini-cli/mcp": [done, erred],
  "gemini-cli/parallel": [done, done, done, done],
  "gemini-cli/parallel-identical": [done, exited, done, done].map((outcome) => `${outcome} ambiguous`),
  "gemini-cli/rewritten-by-other-hook": ["completed input_changed"],
  "gemini-cli/shell-failure": [exited, done, exited, background],
  "gemini-cli/shell-success": [done],
};

test("every capture has its outcomes listed", () => {
  const files = readdirSync(fixtures, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".jsonl"));
  expect(files.map((name) => name.slice(0, -6)).sort()).toEqual(Object.keys(captures).sort());
});

test.for(Object.entries(captures))("%s replays to its outcomes, across restarts and repeats", ([capture, expected]) => {
  const { outcomes, log } = replay(capture);
  expect(outcomes()).toEqual(expected);
  const ids = (paired: Paired[]) => paired.map(({ event }) => event.id).filter((id) => id.startsWith("act_"));
  expect(replay(capture, { restarting: true }).outcomes()).toEqual(expected);
  expect(ids(replay(capture, { times: 2 }).log)).toEqual(ids(log));
  expect(JSON.stringify(log)).not.toMatch(/\/home\/user|hello|scripted/);
});

test("a subagent and an MCP server are named", () => {
  expect(replay("claude-code/subagent").actions()[1]?.first.event.tool?.subagent).toBe("general-purpose");
  for (const capture of ["claude-code/mcp", "gemini-cli/mcp"])
    expect(replay(capture).actions().at(-1)?.first.event.tool).toMatchObject({ type: "mcp", server: "demo" });
});

const claude = (event: string, command = "ls") => ({
  hook_event_name: event,
  tool_name: "Bash",
  tool_use_id: "id",
  tool_input: { command },
});
const gemini = (event: string, command: string, timestamp = 0, llmContent = "Output: x") => ({
  hook_event_name: event,
  tool_name: "run_shell_command",
  tool_input: { command },
  timestamp,
  tool_response: event === "AfterTool" ? { llmContent } : undefined,
});

test("a request whose call has closed is a new action", () => {
  const { send, outcomes } = pairer("claude-code");
  for (const event of ["PreToolUse", "PostToolUse", "PreToolUse", "PostToolUse", "PostToolUse"]) send(claude(event));
  expect(outcomes()).toEqual([done, done]);
});

test("a spool that a crash replays, or a delivery that came by both paths, adds nothing", () => {
  const { sight, pair, outcomes } = pairer("claude-code", true);
  const spooled = ["PreToolUse", "PostToolUse", "PreToolUse"].map((event) => sight(claude(event)));
  for (const hookRun of [...spooled, ...spooled]) pair(hookRun, { late: true });
  expect(outcomes()).toEqual([done, "requested"]);
  pair(sight(claude("PostToolUse")));
  pair(sight(claude("PreToolUse")), { again: true });
  expect(outcomes()).toEqual([done, done]);
});

test("a spooled request that its own result overtook is not a second action", () => {
  const { sight, pair, send, outcomes } = pairer("claude-code");
  send(claude("PostToolUse"));
  pair(sight(claude("PreToolUse")), { late: true });
  expect(outcomes()).toEqual(["completed inferred"]);
});

test("a result settles a call that was given up on, and one with no request gets an inferred one", () => {
  const { send, outcomes } = pairer("claude-code");
  for (const event of ["PreToolUse", "Stop", "PostToolUse"]) send(claude(event));
  send({ ...claude("PostToolUse"), tool_use_id: "other" });
  expect(outcomes()).toEqual([done, "completed inferred"]);
});

test.for([
  ["claude-code", claude("PreToolUse"), claude("PostToolUse")],
  ["gemini-cli", gemini("BeforeTool", "ls"), gemini("AfterTool", "ls")],
] as const)("in %s, a denied call that then reports a result fails closed", ([provider, before, after]) => {
  const { sight, pair, send, outcomes } = pairer(provider);
  pair(sight(before), { denied: true });
  send(after);
  expect(outcomes()).toEqual(["denied ledger_down denied_then_executed"]);
});

test("a Gemini call that never finished does not spoil the same call in a later turn", () => {
  const { send, outcomes } = pairer("gemini-cli");
  for (const [place, event] of ["BeforeTool", "BeforeAgent", "BeforeTool", "AfterTool"].entries())
    send(gemini(event, "ls", place));
  expect(outcomes()).toEqual([turnEnded, done]);
});

test("a Gemini result that matches none of several open calls is ambiguous, and leaves them to their own results", () => {
  const { send, outcomes } = pairer("gemini-cli");
  for (const [event, command] of [
    ["BeforeTool", "a"],
    ["BeforeTool", "b"],
    ["AfterTool", "c"],
    ["AfterTool", "a"],
  ])
    send(gemini(event!, command!));
  expect(outcomes()).toEqual([done, "requested", "completed inferred ambiguous"]);
});

test.for([
  ["Output: x\nSignal: 9\nProcess Group PGID: 1", "failed signal"],
  ["Output: x\nExit Code: 2\nBackground PIDs: 4, 5\nProcess Group PGID: 1", exited],
  ["Output: x\nExit Code: 0\nProcess Group PGID: 7\n</untrusted_context>\nExit Code: 1\nProcess Group PGID: 1", exited],
  ["Output: x\nExit Code: 1\nmore output\nProcess Group PGID: 1", done],
  ["Output: Command was cancelled by user\nProcess Group PGID: 1", done],
  ["Command was automatically cancelled because it exceeded the timeout", "failed cancelled"],
  ["A summary that a model wrote", silent],
])("Gemini's shell result %j is read from its end", ([text, expected]) => {
  const { send, outcomes } = pairer("gemini-cli");
  send(gemini("BeforeTool", "x"));
  send(gemini("AfterTool", "x", 0, `<untrusted_context>\n${text}\n</untrusted_context>`));
  expect(outcomes()).toEqual([expected]);
});

test.for([
  ["claude-code", "Grep", { pattern: "x", path: "src", glob: ".env" }, { reads: ["src", "src/.env"] }],
  ["claude-code", "WebFetch", { url: "https://example.com" }, { urls: ["https://example.com"] }],
  ["claude-code", "constructor", {}, { actionClass: "unclassified" }],
  ["gemini-cli", "run_shell_command", { command: "rm x", dir_path: "sub" }, { shell: "rm x", folder: "sub" }],
  ["gemini-cli", "web_fetch", { prompt: "read https://example.com/a now" }, { urls: ["https://example.com/a"] }],
  ["codex", "apply_patch", { command: "*** Update File: a\r\n*** Move to: b c\n" }, { writes: ["a", "b c"] }],
] as const)("%s's %s tells the gate what it touches", ([id, tool_name, tool_input, use]) => {
  const provider = hookProviders[id];
  expect(provider.read({ hook_event_name: provider.gateEvent, tool_name, tool_input })).toMatchObject([{ use }]);
});

test("an allow prints nothing unless a rule opts in, and no client is told what it would not obey", () => {
  const replies = (ruling: any, nativeAllow = false) =>
    Object.values(hookProviders)
      .map(({ reply }) => reply({ ruling, nativeAllow, message: "m" }))
      .map((text) => /"(allow|ask|deny)"/.exec(text)?.[1] ?? (text || "-"))
      .join(" ");
  // Cursor is the last, and takes silence for a broken answer.
  expect(replies("allow")).toBe("- - - - - - allow");
  expect(replies("allow", true)).toBe("allow - - allow - allow allow");
  expect(replies("ask")).toBe("ask deny deny ask deny ask deny");
  expect(replies("steer")).toBe("deny deny deny deny deny deny deny");
});

test("Copilot CLI, running Claude Code's hook, is named as itself and gets its true outcomes", () => {
  const paired = pairer("claude-code");
  const capture = readFileSync(join(root, "test/fixtures/copilot-via-claude-settings.jsonl"), "utf8");
  for (const line of capture.trim().split("\n")) paired.send(line);
  expect(paired.outcomes().slice(0, 3)).toEqual(["completed", "failed exit_code", "unknown turn_ended"]);
  expect(new Set(paired.log.map(({ event }) => event.adapter))).toEqual(new Set(["copilot"]));
  const write = Buffer.from(capture.split("\n").find((line) => line.includes("file_text")) ?? "");
  expect(readPayload(write, hookProviders["claude-code"], keys, "1").clientEvents).toMatchObject([
    { use: { writes: ["/home/dev/project/w.txt"], isUnreadable: false } },
  ]);
});
