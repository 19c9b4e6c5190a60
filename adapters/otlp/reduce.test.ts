import { expect, test } from "vitest";
import { decodeEvent } from "../../proto/event.js";
import { Children } from "./children.js";
import { reduceSpans } from "./reduce.js";
import { spansOf } from "./spans.js";

const span = (attributes: object, more = {}) => ({
  ...{ traceId: "ab".repeat(16), spanId: "cd".repeat(8), endTimeUnixNano: "1700000000250000000", ...more },
  attributes: Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === "number" ? { doubleValue: value } : { stringValue: value },
  })),
});
const batch = (...spans: object[]) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] });

function outcomes(request: object, children = new Children()) {
  const context = { agent: "bot", origin: "log", digestKey: new Uint8Array(32), children };
  return reduceSpans(spansOf(request)!, context).map(({ candidates }: any) => decodeEvent(candidates[1].bytes));
}

const modelSpans = {
  OpenInference: {
    "openinference.span.kind": "LLM",
    "llm.model_name": "m",
    "llm.token_count.prompt": 700,
    "llm.token_count.completion": 30,
    "llm.token_count.prompt_details.cache_read": 500,
  },
  "OpenLLMetry, with cached tokens counted apart": {
    "llm.request.type": "chat",
    "gen_ai.request.model": "m",
    "gen_ai.usage.prompt_tokens": 200,
    "gen_ai.usage.completion_tokens": 30,
    "gen_ai.usage.cache_read_input_tokens": 500,
  },
  "ai 4": {
    "ai.operationId": "ai.generateText.doGenerate",
    "ai.model.id": "m",
    "ai.usage.promptTokens": 700,
    "ai.usage.completionTokens": 30,
    "ai.usage.cachedInputTokens": 500,
  },
  "the GenAI conventions": {
    "gen_ai.operation.name": "llm_call",
    "gen_ai.request.model": "m",
    "gen_ai.usage.input_tokens": 700,
    "gen_ai.usage.output_tokens": 30,
    "gen_ai.usage.cache_read.input_tokens": 500,
  },
};
const modelCall = { kind: "llm", name: "m", llm: { inputTokens: 700, outputTokens: 30, cacheReadTokens: 500 } };

test.for(Object.entries(modelSpans))("a model call is read in the names of %s", ([, attributes]) => {
  expect(outcomes(batch(span(attributes)))).toMatchObject([modelCall]);
});

test("a trace from Grafana Tempo is read, in either of its envelopes", () => {
  const spans = [span(modelSpans.OpenInference)];
  for (const request of [{ batches: [{ instrumentationLibrarySpans: [{ spans }] }] }, { trace: batch(...spans) }])
    expect(outcomes(request)).toMatchObject([modelCall]);
});

const gemini = { "gen_ai.operation.name": "tool_call", "gen_ai.agent.name": "gemini-cli", "gen_ai.tool.name": "rm" };

test.for<[object, string]>([
  [{ "openinference.span.kind": "TOOL", "tool.name": "rm" }, "completed"],
  [{ "traceloop.span.kind": "tool", "traceloop.entity.name": "rm" }, "completed"],
  [{ ...gemini, "gen_ai.output.messages": '{"status":"success","request":{' }, "completed"],
  [{ ...gemini, "gen_ai.output.messages": '{"status":"error","request":{' }, "failed"],
  [gemini, "unknown"],
])("the tool span %j is %s", ([attributes, phase]) => {
  expect(outcomes(batch(span(attributes)))).toMatchObject([{ kind: "tool", name: "rm", phase }]);
});

test("a step that Claude Code exported in an earlier batch says how its tool call ended", () => {
  const children = new Children();
  const step = { spanId: "ef".repeat(8), parentSpanId: "cd".repeat(8), status: { code: 2 } };
  expect(outcomes(batch(span({ "span.type": "tool.execution" }, step)), children)).toEqual([]);
  const call = span({ "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "Bash" });
  expect(outcomes(batch(call), children)).toMatchObject([{ phase: "failed", cause: "tool_error" }]);
});
