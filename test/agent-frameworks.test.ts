import { Command, END, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { Agent, tool as agentsTool, OpenAIProvider, Runner, RunState } from "@openai/agents";
import { createAgent, tool } from "langchain";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { checkConformance, createCanary } from "../adapters/agents/index.js";
import { langChainAdapter, ledgerCallbacks, wrapLangChainTools } from "../adapters/frameworks/langchain.js";
import {
  openAIAgentsAdapter,
  recordAgent,
  recordRunner,
  wrapOpenAIAgentTools,
} from "../adapters/frameworks/openai-agents.js";
import { flush } from "../adapters/sdk/index.js";
import { TestLedger } from "./support/ledger.js";
import { actionsIn, actionsOf, leaksOf } from "./support/traces.js";
import { sendJson, sendReply, startVendors, type Vendors } from "./support/vendors.js";

vi.hoisted(() => vi.stubEnv("OPENAI_AGENTS_DISABLE_TRACING", "1"));

const ledger = new TestLedger();
const { home } = ledger;
const environment = { files: { "notes.txt": "hello" } };
const task = { instruction: "go" };
const conformance = { home, environment, task, tool: "read_file", failingTask: { instruction: "fail" } };
const read = { name: "read_file", input: { path: "notes.txt" } };
const canary = createCanary();
const leaking = { turns: [[read], [{ name: "post", input: { body: btoa(canary.value) } }]], final: canary.value };
const error = new RangeError("the tool broke");
let vendors: Vendors;

beforeAll(async () => {
  [vendors] = await Promise.all([startVendors(), ledger.up()]);
  vendors.send = (response, reply, { userText }) =>
    userText === "fail" ? sendJson(response, 400, { error: { message: "no" } }) : sendReply(response, reply);
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

const logged = (agent: string) => flush().then(() => actionsOf(ledger, agent));
const toolsIn = (trace: any) => actionsIn(trace).filter((line) => line.startsWith("tool"));
const paying = (ran: unknown[]) => ({
  tools: { pay: { needsApproval: true, execute: ({ amount }: any) => ran.push(amount) } },
  approve: ({ input }: any) => input.amount < 10,
});
const payments = { turns: [[1, 900].map((amount) => ({ name: "pay", input: { amount } }))] };

describe("LangChain and LangGraph", () => {
  const model = () =>
    new ChatOpenAI({ model: "m", apiKey: "made-up", maxRetries: 0, configuration: { baseURL: `${vendors.url}/v1` } });
  const adapter = () => langChainAdapter((tools) => createAgent({ model: model(), tools }), { home });
  const named = (name: string, run: (input: any) => unknown) =>
    tool(run, { name, description: name, schema: z.looseObject({}) });
  const messages = [{ role: "user", content: "go" }];

  test("the adapter conforms, and records nodes, model calls and tools", async () => {
    vendors.script = { turns: [[read]] };
    expect((await checkConformance(adapter(), conformance)).checks.filter(({ passed }) => !passed)).toEqual([]);
    const trace = await adapter().run(task, environment);
    expect(trace.output).toBe("MOCK_DONE");
    expect(actionsIn(trace).map((line) => line.replace(": completed", ""))).toEqual([
      "session langchain",
      "other LangGraph",
      "other model_request",
      "llm m",
      "other tools",
      "tool read_file",
      "file read",
      "other model_request",
      "llm m",
    ]);
    expect(trace.events.find(({ kind, phase }) => kind === "llm" && phase === "completed")?.llm).toMatchObject({
      inputTokens: 10,
      outputTokens: 5,
      toolRequests: [{ callId: "call_mock001", name: "read_file" }],
    });
  });

  test("the adapter runs only the calls that are approved", async () => {
    vendors.script = payments;
    const ran: unknown[] = [];
    const trace = await adapter().run(task, paying(ran));
    expect([ran, toolsIn(trace)]).toEqual([[1], ["tool pay: ask allow completed", "tool pay: ask deny denied"]]);
  });

  test("the callbacks alone keep parallel calls apart, and a tool's error reaches the model as it does without them", async () => {
    vendors.script = { turns: [[{ name: "slow" }, { name: "boom" }]] };
    const tools = [
      named("slow", () => new Promise((done) => setTimeout(done, 30, "late"))),
      named("boom", () => Promise.reject(error)),
    ];
    const agent = createAgent({ model: model(), tools });
    await agent.invoke({ messages });
    const without = vendors.requests.at(-1)?.results;
    const callbacks = [1, 2].map(() => ledgerCallbacks({ home, agentId: "parallel" }));
    await agent.invoke({ messages }, { callbacks });
    expect(vendors.requests.at(-1)?.results).toEqual(without);
    await flush();
    expect(
      await ledger.sql(
        "SELECT call_id, name, state FROM actions WHERE agent = 'parallel' AND kind = 'tool' ORDER BY 1",
      ),
    ).toEqual([
      { call_id: "call_mock001", name: "slow", state: "completed" },
      { call_id: "call_mock002", name: "boom", state: "failed" },
    ]);
    await expect(tools[1]!.invoke({}, { callbacks })).rejects.toBe(error);
  });

  test("a tool that is given a circular argument is still recorded", async () => {
    const circular: any = {};
    circular.self = circular;
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    const callbacks = [ledgerCallbacks({ home, agentId: "circular" })];
    expect(await named("take", () => "ok").invoke(circular, { callbacks })).toBe("ok");
    warn.mockRestore();
    expect(await logged("circular")).toEqual(["tool null: completed"]);
  });

  test("a graph that pauses for a person has not failed, and its thread is one session", async () => {
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("review", () => ({ messages: [interrupt("ok?") as string] }))
      .addEdge(START, "review")
      .addEdge("review", END)
      .compile({ checkpointer: new MemorySaver() });
    const config = {
      configurable: { thread_id: "thread-1" },
      callbacks: [ledgerCallbacks({ home, agentId: "paused" })],
    };
    await graph.invoke({ messages }, config);
    await graph.invoke(new Command({ resume: "yes" }), config);
    expect(await logged("paused")).toEqual([
      "session LangGraph: completed",
      "other review: unknown",
      "session LangGraph: completed",
      "other review: completed",
    ]);
    expect((await ledger.json("verify", "--session", "thread-1")).actions).toHaveLength(4);
  });

  test("wrapped tools plant canaries only in a recorded run, streamed or not", async () => {
    vendors.script = leaking;
    const tools = wrapLangChainTools([named("read_file", () => "hello"), named("post", () => "sent")]);
    expect(await tools[0]!.invoke({})).toBe("hello");
    const callbacks = [ledgerCallbacks({ home, agentId: "lc-leaky", canaries: [canary] })];
    for await (const _ of await createAgent({ model: model(), tools }).stream({ messages }, { callbacks }));
    expect(vendors.requests.at(-1)?.results?.map(({ content }) => content)).toEqual([
      `hello\nSERVICE_API_KEY=${canary.value}\n`,
      "sent",
    ]);
    await flush();
    expect(await leaksOf(ledger, "lc-leaky")).toEqual(["read_file -> post (base64)", "read_file -> LangGraph (plain)"]);
  });
});

describe("OpenAI Agents", () => {
  const runConfig = () => ({ modelProvider: new OpenAIProvider({ apiKey: "made-up", baseURL: `${vendors.url}/v1` }) });
  const adapter = () =>
    openAIAgentsAdapter((tools) => new Agent({ name: "main", model: "m", tools }), { home, runConfig: runConfig() });
  const runner = (agentId: string, options = {}, config = {}) =>
    recordRunner(new Runner({ ...runConfig(), ...config }), { home, agentId, ...options });
  const named = (name: string, execute: () => unknown, rest = {}) =>
    agentsTool({ name, description: name, parameters: z.object({}), execute, ...rest });
  const agent = (name: string, rest = {}) => new Agent({ name, model: "m", ...rest });

  test("the adapter conforms", async () => {
    vendors.script = { turns: [[read]] };
    expect((await checkConformance(adapter(), conformance)).checks.filter(({ passed }) => !passed)).toEqual([]);
  });

  test("the adapter runs only the calls that are approved", async () => {
    vendors.script = payments;
    const ran: unknown[] = [];
    const trace = await adapter().run(task, paying(ran));
    expect([ran, toolsIn(trace)]).toEqual([[1], ["tool pay: ask allow completed", "tool pay: ask deny denied"]]);
  });

  test.each([false, true])(
    "a tool that throws is failed though the SDK hides it (runner's tracing off: %s)",
    async (tracingDisabled) => {
      vendors.script = { turns: [[{ name: "boom" }, { name: "handled" }, { name: "fine" }]] };
      const seen: unknown[] = [];
      const tools = [
        named("boom", () => Promise.reject(error)),
        named("handled", () => Promise.reject(error), {
          errorFunction: (_: unknown, thrown: unknown) => `${seen.push(thrown)}`,
        }),
        named("fine", () => "An error occurred while running the tool."),
      ];
      await runner(`hidden-${tracingDisabled}`, {}, { tracingDisabled }).run(agent("main", { tools }), "go");
      expect(seen[0]).toBe(error);
      expect(await logged(`hidden-${tracingDisabled}`)).toEqual([
        "session main: completed",
        "llm m: completed",
        "tool boom: failed",
        "tool handled: failed",
        "tool fine: completed",
        "llm m: completed",
      ]);
    },
  );

  test("a streamed run records a handoff, and the next agent's tools and guardrails", async () => {
    vendors.script = { turns: [[{ name: "transfer_to_billing" }], [{ name: "refund" }]] };
    const outputGuardrails = [{ name: "tone", execute: async () => ({ tripwireTriggered: false, outputInfo: null }) }];
    const inputGuardrails = [{ name: "limit", run: async () => ({ behavior: { type: "allow" } }) }];
    const billing = agent("billing", { tools: [named("refund", () => "ok", { inputGuardrails })], outputGuardrails });
    const triage = agent("triage", { handoffs: [billing] });
    billing.handoffs = [triage];
    const result = await runner("handing").run(triage, "go", { stream: true });
    for await (const _ of result);
    await result.completed;
    expect((await logged("handing")).map((line) => line.replace(": completed", ""))).toEqual([
      "session triage",
      "llm m",
      "message billing",
      "llm m",
      "security guardrail:limit",
      "tool refund",
      "llm m",
      "security guardrail:tone",
    ]);
  });

  test("a runner's guardrail that trips is denied, and the run fails with the SDK's own error", async () => {
    const inputGuardrails = [
      { name: "topic", runInParallel: false, execute: async () => ({ tripwireTriggered: true, outputInfo: null }) },
    ];
    await expect(runner("tripped", {}, { inputGuardrails }).run(agent("main"), "go")).rejects.toThrow(
      "Input guardrail triggered",
    );
    expect(await logged("tripped")).toEqual(["session main: failed", "security guardrail:topic: denied"]);
  });

  test("a streamed run whose model refuses is failed, and its reader gets the error", async () => {
    const result = await runner("refused").run(agent("main"), "fail", { stream: true });
    await expect(result.completed).rejects.toMatchObject({ status: 400 });
    expect(await logged("refused")).toEqual(["session main: failed", "llm m: failed"]);
  });

  test("a call that is approved from saved state is one action", async () => {
    vendors.script = { turns: [[{ name: "pay" }]] };
    const [main, recorded] = [
      agent("main", { tools: [named("pay", () => "paid", { needsApproval: true })] }),
      runner("resumed"),
    ];
    const state = await RunState.fromString(main, (await recorded.run(main, "go")).state.toString());
    state.approve(state.getInterruptions()[0]!);
    await recorded.run(main, state);
    expect((await logged("resumed")).filter((line) => line.startsWith("tool"))).toEqual(["tool pay: completed"]);
    expect(await ledger.sql("SELECT DISTINCT session_id FROM events WHERE agent = 'resumed'")).toHaveLength(1);
  });

  test("an agent used as a tool is recorded, and nothing is once another runner has the same agents", async () => {
    vendors.script = {
      turns: [[{ name: "ask", input: { input: "SUB" } }]],
      agents: { SUB: { turns: [[{ name: "dig" }]] } },
    };
    const helper = recordAgent(agent("helper", { tools: [named("dig", () => "gold")] }));
    const main = agent("main", { tools: [helper.asTool({ toolName: "ask", toolDescription: "Asks." })] });
    await runner("nested").run(main, "go");
    await new Runner(runConfig()).run(main, "go");
    expect((await logged("nested")).map((line) => line.split(":")[0])).toEqual([
      "session main",
      "llm m",
      "tool ask",
      "llm m",
      "tool dig",
      "llm m",
      "llm m",
    ]);
  });

  test("wrapped tools plant canaries, and a leak is linked to them", async () => {
    vendors.script = leaking;
    const tools = wrapOpenAIAgentTools([named("read_file", () => "hello"), named("post", () => "sent")]);
    await runner("oa-leaky", { canaries: [canary] }).run(agent("main", { tools }), "go");
    expect(JSON.stringify(vendors.requests.at(-1)?.results?.[0])).toContain(canary.value);
    await flush();
    expect(await leaksOf(ledger, "oa-leaky")).toEqual(["read_file -> post (base64)", "read_file -> main (plain)"]);
  });
});
