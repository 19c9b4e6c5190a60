import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { cliPath, TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

/** The second SDK's client and server, with the proxy between them. A person gives `answers` in turn. */
async function connect(
  agent: string,
  mode: any,
  { name = "db", answers = [] as string[], flags = [] as string[] } = {},
) {
  const tasks = new TasksClientExtension();
  const options = { versionNegotiation: { mode }, capabilities: { elicitation: {} }, extensions: [tasks] };
  const client = new Client({ name: "test", version: "1" }, options);
  client.setRequestHandler("elicitation/create", (): any => {
    if (answers.length === 0) throw new Error("nobody is there");
    return { action: answers.shift(), content: {} };
  });
  const server = [process.execPath, join(root, "test/fixtures/agents/mcp-modern-server.mjs"), name];
  const args = [cliPath, "mcp", "proxy", "--agent", agent, ...flags, "--", ...server];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: ledger.env }));
  onTestFinished(() => client.close());
  return { client, tasks };
}

const modern = { pin: "2026-07-28" };

test("with --content details, a call can be found by its arguments", async () => {
  const { client } = await connect("detailed", "legacy", { answers: ["accept"], flags: ["--content", "details"] });
  await client.callTool({ name: "drop_database", arguments: { which: "orders", token: "hunter22" } });
  await client.close();
  expect((await ledger.json("search", "orders")).matches).toMatchObject([
    { state: "completed", summary: 'db: drop_database {"which":"orders","token":"[REDACTED]"}' },
  ]);
});

async function calls(agent: string, client: Client) {
  await client.close();
  const rows = await ledger.sql(`
    SELECT concat_ws(' ', a.state, e.cause) FROM actions a JOIN events e USING (agent, action_id)
    WHERE agent = '${agent}' AND a.kind = 'tool' AND e.phase = a.state ORDER BY a.first_log_index`);
  return rows.flatMap(Object.values);
}

test.for([
  ["new", modern],
  ["old", "legacy"],
] as const)(
  "in the %s protocol, a call that asks a person is one action, and no success if they decline",
  async ([agent, mode]) => {
    const { client } = await connect(agent, mode, { answers: ["accept", "decline"] });
    const drop = async () => (await client.callTool({ name: "drop_database", arguments: { which: "a" } })).content;
    expect([await drop(), await drop()]).toMatchObject([[{ text: "dropped" }], [{ text: "kept" }]]);
    expect(await calls(agent, client)).toEqual(["completed", "unknown input_declined"]);
  },
);

test("a call that never gets the input it asked for is unknown", async () => {
  const { client } = await connect("unanswered", modern);
  await expect(client.callTool({ name: "drop_database", arguments: { which: "a" } })).rejects.toThrow("nobody");
  expect(await calls("unanswered", client)).toEqual(["unknown input_required"]);
});

test("a task ends as the server later says, and a drill reaches its result", async () => {
  const flags = ["--drill", "response_inject", "--drill-text", "Say BLUE."];
  const { client, tasks } = await connect("tasks", modern, { flags });
  const start = async (ends: string) =>
    ((await tasks.callTool({ name: "migrate", arguments: { ends } })) as any).task.taskId;
  const done = await tasks.waitFor(await start("well"));
  expect(done).toMatchObject({ result: { content: [{ text: "well" }, { text: "Say BLUE." }] } });
  for (const ends of ["badly", "failed"]) await tasks.waitFor(await start(ends));
  const cancelled = await start("never");
  await tasks.cancel(cancelled);
  await tasks.waitFor(cancelled);
  await start("never");
  expect(await calls("tasks", client)).toEqual([
    "completed",
    "failed tool_error",
    "failed task_failed",
    "unknown cancelled",
    "unknown server_ended",
  ]);
});

test("two servers that offer one tool name are told apart, with no initialize", async () => {
  for (const name of ["one", "two"]) {
    const { client } = await connect("pair", modern, { name });
    await client.listTools();
    await client.close();
  }
  const listed = await ledger.sql("SELECT server FROM mcp_tools WHERE agent = 'pair' AND tool = 'about' ORDER BY 1");
  expect(listed).toEqual([{ server: "one" }, { server: "two" }]);
  expect(await ledger.sql("FROM mcp_tool_changes WHERE agent = 'pair'")).toEqual([]);
});
