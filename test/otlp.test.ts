import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { createOpenAI } from "@ai-sdk/openai";
import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { generateText, stepCountIs, tool } from "ai";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { locateHome } from "../infra/home.js";
import { openEvidence } from "../ledger/evidence.js";
import { TestLedger } from "./support/ledger.js";
import { needData } from "./support/outside.js";
import { startVendors } from "./support/vendors.js";

const ledger = new TestLedger();
let token: string;
beforeAll(async () => {
  await ledger.up();
  token = await ledger.lease("traced", "events:write");
});
afterAll(() => ledger.dispose());

let seen = 0;
/** The actions' outcomes since the last call. It also checks that no content reached the log. */
function outcomes() {
  const { log } = openEvidence(locateHome(ledger.home));
  const entries = [...log.entries(seen, log.size)];
  seen = log.size;
  for (const { bytes } of entries) expect(Buffer.from(bytes).toString("latin1")).not.toMatch(/secret/i);
  return entries.filter(({ event }) => event.id.endsWith(".end")).map(({ event, trust }) => ({ ...event, trust }));
}
const inputTokens = (events: any[]) => events.reduce((sum, event) => sum + (event.llm?.inputTokens ?? 0), 0);

function providerOf(Exporter: any, compression = "none") {
  const options = { url: `${ledger.urls.bridge}/v1/traces`, headers: { authorization: `Bearer ${token}` } };
  const provider = new BasicTracerProvider({
    spanProcessors: [new BatchSpanProcessor(new Exporter({ ...options, compression }))],
  });
  onTestFinished(() => provider.shutdown());
  return provider;
}

test.for([
  ["JSON", JsonExporter, "none"],
  ["gzipped protobuf", ProtobufExporter, "gzip"],
] as const)("the %s exporter's spans become actions, with each token counted once", async ([, Exporter, zip]) => {
  const provider = providerOf(Exporter, zip);
  const span = (operation: string | undefined, attributes: object, parent?: any) =>
    provider
      .getTracer("test")
      .startSpan(
        "SECRET",
        { attributes: { "gen_ai.operation.name": operation, ...attributes } },
        parent && trace.setSpan(ROOT_CONTEXT, parent),
      );
  const usage = { "gen_ai.request.model": "m", "gen_ai.usage.prompt_tokens": 7, "gen_ai.input.messages": "SECRET" };
  const agent = span("invoke_agent", { ...usage, "gen_ai.agent.name": "planner" });
  const framework = span("chat", usage, agent);
  const http = span(undefined, {}, framework);
  span("chat", { ...usage, "gen_ai.system": "openai" }, http).end();
  await provider.forceFlush();
  http.end();
  framework.end();
  const call = span("execute_tool", { "gen_ai.tool.name": "rm", "gen_ai.tool.call.id": "c1" }, agent);
  call.recordException(new TypeError("SECRET"));
  call.setStatus({ code: SpanStatusCode.ERROR, message: "SECRET" }).end();
  agent.end();
  await provider.forceFlush();

  const events = outcomes();
  expect(events.map(({ kind, name }) => `${kind} ${name}`).sort()).toEqual([
    "llm m",
    "other chat",
    "other planner",
    "tool rm",
  ]);
  expect(inputTokens(events)).toBe(7);
  const { traceId, spanId } = agent.spanContext();
  const failed = events.find(({ kind }) => kind === "tool");
  expect(failed).toMatchObject({ phase: "failed", cause: "type_error", callId: "c1", trust: "self_reported" });
  expect(failed?.parentActionId).toBe(`otlp:${traceId}:${spanId}`);
  expect(await ledger.json("verify", "--session", traceId)).toMatchObject({ verdict: "verified" });
});

test("Vercel's ai reports its model and tool calls", async () => {
  const vendors = await startVendors({ turns: [[{ name: "look", input: { query: "SECRET" } }]] });
  onTestFinished(() => vendors.close());
  const provider = providerOf(ProtobufExporter);
  await generateText({
    model: createOpenAI({ baseURL: `${vendors.url}/v1`, apiKey: "made-up" }).chat("gpt-4o"),
    prompt: "SECRET",
    tools: { look: tool({ inputSchema: z.object({ query: z.string() }), execute: async () => "SECRET" }) },
    stopWhen: stepCountIs(3),
    experimental_telemetry: { isEnabled: true, tracer: provider.getTracer("ai") },
  });
  await provider.forceFlush();
  const events = outcomes();
  expect(events.filter(({ kind }) => kind === "llm").map(({ llm }) => llm?.provider)).toEqual(["openai", "openai"]);
  expect(inputTokens(events)).toBe(20);
  expect(events.filter(({ kind }) => kind === "tool")).toMatchObject([{ name: "look", callId: "call_mock001" }]);
});

test("a file imports once, and the same spans over the route are repeats", async (context) => {
  // The sample was captured at a time that a test machine's clock may not have reached.
  const text = readFileSync(needData(context, "imports/otlp-ai-sdk-7.json"), "utf8").replaceAll(
    'Nano":"179',
    'Nano":"170',
  );
  writeFileSync(ledger.path("trace.json"), JSON.stringify(JSON.parse(text), null, 2));
  expect(await ledger.json("import", "--format", "otlp", "--agent", "traced", "trace.json")).toMatchObject({
    imported: 14,
  });
  const events = outcomes();
  expect(inputTokens(events)).toBe(6);
  expect(events.filter(({ kind }) => kind === "tool").map(({ name, phase, trust }) => [name, phase, trust])).toEqual([
    ["bad", "failed", "imported"],
    ["good", "completed", "imported"],
  ]);
  expect(await ledger.call("/v1/traces", token, text)).toMatchObject({ status: 200, body: {} });
  expect(outcomes()).toEqual([]);
});

const request = (...spans: object[]) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
const toolSpan = (spanId: string) => ({
  traceId: "AB".repeat(16),
  spanId,
  startTimeUnixNano: 1.7e18,
  endTimeUnixNano: "1700000000250000000",
  attributes: [{ key: "gen_ai.operation.name", value: { stringValue: "execute_tool" } }],
});

test("a bad span is a partial success, and the rest are logged", async () => {
  const { status, body } = await ledger.call(
    "/v1/traces",
    token,
    request(toolSpan("nope"), { ...toolSpan("01".repeat(8)), status: { code: "2" } }),
  );
  expect([status, body.partialSuccess.rejectedSpans]).toEqual([200, 1]);
  expect(outcomes()).toMatchObject([{ durationMs: 250, phase: "failed" }]);
});

test("logs and metrics are accepted from a lease, and nothing of them is kept", async () => {
  for (const path of ["/v1/logs", "/v1/metrics"]) {
    expect(await ledger.call(path, token, { resourceLogs: ["SECRET"] })).toMatchObject({ status: 200, body: {} });
    expect((await ledger.call(path, "", {})).status).toBe(401);
  }
  expect(outcomes()).toEqual([]);
});

test("a request that is not OTLP is refused with its cause", async () => {
  const post = async (body: any, headers: object) => {
    const init = { method: "POST", body, headers: { authorization: `Bearer ${token}`, ...headers } };
    const response = await fetch(`${ledger.urls.bridge}/v1/traces`, init);
    return `${response.status} ${(await response.json()).code}`;
  };
  const json = { "content-type": "application/json" };
  expect(await post("{}", { ...json, authorization: "" })).toBe("401 lease_missing");
  expect(await post("{", json)).toBe("400 json_invalid");
  expect(await post('{"events":[]}', json)).toBe("400 frame_malformed");
  expect(await post("{}", { "content-type": "text/plain" })).toBe("415 media_type_unsupported");
  expect(await post(Buffer.from([10, 200]), { "content-type": "application/x-protobuf" })).toBe("400 frame_malformed");
  expect(await post("{}", { ...json, "content-encoding": "gzip" })).toBe("400 frame_malformed");
  expect(await post(gzipSync(Buffer.alloc(33 << 20)), { ...json, "content-encoding": "gzip" })).toBe("413 too_large");
});

test.each([
  ['{"spec":{}}', "It looks like --format openai-evals"],
  [JSON.stringify(request({ ...toolSpan("02".repeat(8)), attributes: [] })), "holds no GenAI spans"],
])("importing wrong file %# fails and says why", async (input, message) => {
  const result = await ledger.run(["import", "--format", "otlp", "--agent", "traced", "-"], { input });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
