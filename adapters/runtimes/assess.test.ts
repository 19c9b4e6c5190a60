import { expect, test } from "vitest";
import { assess, type Facts } from "./assess.js";
import { adapterNamed, builtIn } from "./registry.js";

const adapter = (id: string) => adapterNamed({ adapters: builtIn, problems: [] }, id);
const hook = (state: string, mode: string | null) => ({ provider: "claude-code", state, mode, reasons: [] });
const sound: Facts = {
  adapter: adapter("claude-cli"),
  probe: { status: "found", type: "command", runtime: "claude", version: "2.1.0" },
  selection: { state: "valid", logIndex: 1, routes: ["/anthropic"], model: null, mode: "supervise" },
  hook: hook("observed", "control"),
  lastSeen: new Map([["tool_call", { index: 7, recordedAtMicros: 1e6 }]]),
  keepsContent: true,
};
const probe = (status: any, version: string | null = null) => ({ probe: { ...sound.probe, status, version } });
const selection = (state: any) => ({ selection: { ...sound.selection, state } });
const eventsOf = (change: Partial<Facts>) => assess({ ...sound, ...change }).effective.events.map(({ name }) => name);

test.for<[string, string | undefined, Partial<Facts>]>([
  ["verified", undefined, {}],
  ["verified", undefined, { hook: hook("awaiting_first_event", "control") }],
  ["verified", undefined, { adapter: adapter("langchain-node"), hook: null }],
  ["partial", "host_only_probe", probe("host_only", "20.1")],
  ["partial", "hook_absent", { hook: hook("not_installed", null) }],
  ["partial", "hook_observe_only", { hook: hook("observed", "observe") }],
  ["fail_closed", "runtime_missing", probe("missing")],
  ["fail_closed", "version_missing", probe("unversioned")],
  ["fail_closed", "selection_missing", selection("missing")],
  ["fail_closed", "selection_missing", selection("other_adapter")],
  ["fail_closed", "selection_altered", selection("altered")],
  ["fail_closed", "hook_drift", { hook: hook("fail_closed", "control") }],
  ["fail_closed", "plugin_claims", { adapter: { ...sound.adapter, source: "plugin" } }],
])("the status is %s for the reason %s", ([status, reason, change]) => {
  expect(assess({ ...sound, ...change }).verification).toEqual({ status, reasons: reason ? [reason] : [] });
});

test("a receipt says how a client can act without its hook", () => {
  const { knownLoss } = assess({ ...sound, adapter: adapter("codex-cli") });
  expect(knownLoss).toContainEqual({ code: "hook_bypass", detail: expect.stringContaining("write_stdin") });
});

test("an event is effective only while its condition holds, and is otherwise a known loss", () => {
  expect(eventsOf({})).toHaveLength(8);
  expect(eventsOf(selection("altered"))).not.toContain("llm_request");
  const drifted = assess({ ...sound, hook: hook("fail_closed", "control") });
  expect(drifted.effective.events).toHaveLength(6);
  expect(drifted.effective.controls).toEqual([]);
  expect(drifted.knownLoss.map(({ code }) => code)).toEqual(expect.arrayContaining(["no_tool_call", "no_deny"]));
});

test("nothing is effective for a missing runtime or on a plugin's word", () => {
  expect(eventsOf(probe("missing"))).toEqual([]);
  expect(eventsOf({ adapter: { ...sound.adapter, source: "plugin" } })).toEqual([]);
});

test("Gemini CLI is never said to ask or steer, and an observing hook controls nothing", () => {
  expect(assess(sound).effective.controls).toEqual(["allow", "deny", "ask", "steer"]);
  expect(assess({ ...sound, adapter: adapter("gemini-cli") }).effective.controls).toEqual(["allow", "deny"]);
  expect(assess({ ...sound, hook: hook("observed", "observe") }).effective.controls).toEqual([]);
});

test("a framework's tool events are effective only once the log has seen one", () => {
  const events = eventsOf({ adapter: adapter("langchain-node"), hook: null });
  expect(events).toContain("tool_call");
  expect(events).not.toContain("tool_result");
});
