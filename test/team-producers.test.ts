// Every other way of recording, on a joined machine.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { aepEvent, run } from "./support/ledger.js";
import { needProgram, root } from "./support/outside.js";
import { type TestMachine, TestTeam } from "./support/team.js";
import { startVendors, type Vendors } from "./support/vendors.js";

const team = new TestTeam();
const { server } = team;
let machine: TestMachine;
let vendors: Vendors;

beforeAll(async () => {
  vendors = await startVendors();
  await team.start();
  await team.seal("budgets: [{ agents: bot, per: month, modelCalls: 2 }]\n");
  machine = await team.joined("first");
});
afterAll(() => Promise.all([team.dispose(), vendors.close()]));

/** An agent's actions on the server, which must all be this machine's. */
async function delivered(agent: string) {
  await machine.ok("flush");
  const rows = await server.sql(`FROM actions WHERE agent = '${agent}' ORDER BY first_log_index`);
  expect(rows.filter(({ person_id, machine_id }) => person_id !== machine.person || machine_id !== machine.id)).toEqual(
    [],
  );
  return rows.map(({ kind, state, verdict }) => `${kind} ${state} ${verdict}`);
}

test("wrap records a run and its model calls under the team's budget, and only the server can read their content", async () => {
  const script = `for (const turn of [1, 2, 3]) {
    const headers = { authorization: "Bearer " + process.env.OPENAI_API_KEY, "content-type": "application/json" };
    const body = JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content: "canary-" + 77 + "e2" }] });
    console.log((await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", headers, body })).ok);
  }`;
  const words = [
    "--json",
    "wrap",
    "any",
    "--agent",
    "bot",
    "--upstream",
    vendors.url,
    "--",
    process.execPath,
    "--input-type=module",
    "-e",
    script,
  ];
  const { stdout, stderr } = await machine.run(words, { env: { OPENAI_API_KEY: "made-up-key" } });
  expect(stdout, stderr).toBe("true\ntrue\nfalse\n");
  const summary = JSON.parse(stderr.trim().split("\n").at(-1)!);
  expect(summary).toMatchObject({ usage: { calls: 3 }, warnings: [] });
  expect(await machine.json("verify", "--session", summary.sessionId)).toMatchObject({
    verdict: "verified",
    counts: { verified: 4 },
  });
  expect(await delivered("bot")).toEqual([
    "process completed verified",
    "llm completed verified",
    "llm completed verified",
    "llm denied verified",
  ]);

  for (const { action_id } of await server.sql("SELECT action_id FROM llm_calls WHERE state = 'completed'"))
    expect(await server.ok("vault", "show", "--action", action_id)).toContain("canary-77e2");
  expect([...filesHolding(machine.home, "canary-77e2"), ...filesHolding(server.home, "canary-77e2")]).toEqual([]);
});

test("the Node SDK records offline too, and its input can be checked on the machine and on the server", async () => {
  const script = `import { createClient } from ${JSON.stringify(join(root, "dist/adapters/sdk/index.js"))};
    await createClient({ agentId: "node-sdk" }).record({ name: "look", input: { a: 1 } }, () => "seen");`;
  const record = () => run(process.execPath, ["--input-type=module", "-e", script], { env: machine.env });
  expect(await record()).toMatchObject({ code: 0, stderr: "" });
  team.relay.silence();
  expect((await record()).code).toBe(0);
  team.relay.reset();
  team.relay.heal();
  expect(await delivered("node-sdk")).toEqual(Array(2).fill("tool completed verified"));
  const [{ actionId }] = await machine.json("actions", "--agent", "node-sdk");
  writeFileSync(machine.path("input.json"), '{"a":1}');
  for (const home of [machine, server])
    expect(await home.json("verify", "--action", actionId, "--input", machine.path("input.json"))).toMatchObject({
      inputMatches: true,
    });
});

test("a session with an open call, and one with a gap, is partial on the machine, on the server and in its bundle", async () => {
  await machine.project.install(["--content", "details"]);
  const [open, blind] = [machine.project, new HookedProject(machine, "claude-code", "claude-code")];
  await open.send("PreToolUse", bashCall("open", "ls"));

  const line = (type: string, message: object) =>
    JSON.stringify({ type, sessionId: blind.session, cwd: blind.root, timestamp: new Date().toISOString(), message });
  await blind.send("SessionStart", { source: "startup" });
  const usage = { input_tokens: 1, output_tokens: 1 };
  const asked = { type: "tool_use", id: "unseen", name: "Bash", input: { command: "ls" } };
  const transcript_path = machine.path(`${blind.session}.jsonl`);
  const lines = [
    line("assistant", { id: "msg_1", model: "claude-sonnet-4-6", usage, content: [asked] }),
    line("user", { content: [{ type: "tool_result", tool_use_id: "unseen", content: "" }] }),
  ];
  writeFileSync(transcript_path, `${lines.join("\n")}\n`);
  await blind.send("SessionEnd", { transcript_path });

  for (const [{ session }, reason] of [
    [open, "outcome_pending"],
    [blind, "coverage_gap"],
  ] as const) {
    const verdict = { verdict: "partial", reasons: [reason] };
    await expect.poll(() => machine.json("verify", "--session", session), { timeout: 30_000 }).toMatchObject(verdict);
    expect(await server.json("verify", "--session", session)).toMatchObject(verdict);
    await machine.ok("export", "--session", session, "--out", "session.jsonl");
    expect(await machine.json("verify", "--bundle", "session.jsonl")).toMatchObject(verdict);
  }
  const sessions = async (person: string) =>
    (await server.json("sessions", "--person", person, "--agent", "claude-code")).sessions;
  await team.invite("second");
  expect([(await sessions("first@example.com")).length, await sessions("second@example.com")]).toEqual([2, []]);
});

test("the Python SDK records", async (context) => {
  const script = `from evidence_ledger import Client
client = Client("python-sdk", session="chat 7")
with client.action("look", {"a": 1}) as action: action.complete("seen")
print(client.flush(60))`;
  const env = { ...machine.env, PYTHONPATH: join(root, "dist/adapters/python") };
  expect(await run(needProgram(context, "python3"), ["-B", "-c", script], { env })).toMatchObject({
    stdout: "True\n",
    stderr: "",
  });
  expect(await delivered("python-sdk")).toEqual(["tool completed verified"]);
  expect(await machine.json("verify", "--session", "chat 7")).toMatchObject({ verdict: "verified" });
});

test("the MCP proxy records a call that its server refuses", async () => {
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "unknown", arguments: { text: "a b" } } };
  const words = [
    "mcp",
    "proxy",
    "--agent",
    "mcp",
    "--",
    process.execPath,
    join(root, "test/fixtures/agents/mcp-server.mjs"),
  ];
  expect((await machine.run(words, { input: `${JSON.stringify(call)}\n` })).stdout).toContain('"id":1');
  expect(await delivered("mcp")).toEqual(["process completed verified", "tool failed verified"]);
});

test("the bridge takes AEP under the machine's own lease, and a transcript is imported once, with its details", async () => {
  machine.urls = (await machine.json("status")).urls;
  const events = [aepEvent("aep-1", "requested"), aepEvent("aep-1", "completed")];
  expect((await machine.postAep(await machine.lease("example-agent", "hook:observe"), events)).status).toBeLessThan(
    300,
  );
  expect(await delivered("example-agent")).toEqual(["tool completed verified"]);

  const line = (type: string, block: object) =>
    JSON.stringify({
      type,
      sessionId: "past",
      cwd: "/work",
      timestamp: "2026-01-05T10:00:00Z",
      message: { content: [block] },
    });
  const lines = [
    line("assistant", { type: "tool_use", id: "t1", name: "Bash", input: { command: "ls earlier" } }),
    line("user", { type: "tool_result", tool_use_id: "t1", content: "" }),
  ];
  writeFileSync(machine.path("past.jsonl"), lines.join("\n"));
  const importing = () =>
    machine.json("import", "--format", "claude-transcript", "--agent", "past", "--content", "details", "past.jsonl");
  expect([(await importing()).imported > 0, (await importing()).imported]).toEqual([true, 0]);
  expect(await delivered("past")).toEqual(["tool completed verified"]);
  expect(await server.sql("SELECT command FROM details WHERE agent = 'past'")).toEqual([{ command: "ls earlier" }]);
});
