import { expect, test } from "vitest";
import { emptyReply } from "../../ingest/edge/gateway/vendor.js";
import { vendors } from "./list.js";
import { createPricer } from "./prices.js";

/** Reads the documents as one reply on a route, and prices it. */
function bill(route: string, documents: unknown[], prices = {}, upstream = "http://127.0.0.1:1") {
  const [, name, path = ""] = /^\/(\w+)(.*)/.exec(route)!;
  const vendor = vendors.find((one) => one.name === name)!;
  const reply = emptyReply();
  for (const document of documents) vendor.endpoints.find((one) => one.path.test(path))!.read!(reply, document);
  const cost = createPricer(prices)(vendor.name, upstream, "asked", reply);
  const { inputTokens: input, outputTokens: output, cacheReadTokens: cached } = reply.tokens;
  return { id: reply.id, input, output, cached, cost: cost && Number(cost.toFixed(9)) };
}

const messages = "/anthropic/v1/messages";
const chat = "/openai/v1/chat/completions";
const message = (usage: object, model = "claude-sonnet-4-5") => ({ type: "message", id: "msg_1", model, usage });
const start = (usage: object) => ({ type: "message_start", message: message(usage) });
const delta = (usage: object) => ({ type: "message_delta", usage });
const counts = (input_tokens: number, output_tokens: number) => ({ input_tokens, output_tokens });
const hourCache = { cache_creation_input_tokens: 80_000, cache_creation: { ephemeral_1h_input_tokens: 80_000 } };

test.for<[string, unknown[], object]>([
  ["a one-hour cache write", [message({ ...counts(0, 0), ...hourCache })], { id: "msg_1", input: 80_000, cost: 0.48 }],
  [
    "a one-hour cache write that only the stream's start details",
    [start({ ...counts(0, 1), ...hourCache }), delta({ cache_creation_input_tokens: 80_000, output_tokens: 1000 })],
    { id: "msg_1", output: 1000, cost: 0.495 },
  ],
  ["a stream that is cut after its start", [start(counts(100_000, 1))], { output: undefined, cost: 0.300015 }],
  ["zeros in place of earlier counts", [start(counts(50, 1)), delta(counts(0, 9))], { input: 50, output: 9 }],
  ["an input that comes only at the end", [start(counts(0, 0)), delta(counts(50, 9))], { input: 50, output: 9 }],
  [
    "a compaction",
    [
      message({
        ...counts(10_000, 500),
        iterations: [
          { type: "compaction", ...counts(150_000, 2000) },
          { type: "message", ...counts(10_000, 500) },
        ],
      }),
    ],
    { input: 160_000, output: 2500, cost: 0.5175 },
  ],
  [
    "an advisor, at its own price",
    [
      message({
        ...counts(1000, 0),
        iterations: [
          { type: "message", ...counts(1000, 0) },
          { type: "advisor_message", model: "claude-opus-4-6", ...counts(1000, 0) },
        ],
      }),
    ],
    { input: 2000, cost: 0.008 },
  ],
  [
    "a fallback after a model declined",
    [
      message({
        ...counts(1000, 100),
        iterations: [
          { type: "message", model: "claude-fable-5", ...counts(1000, 0) },
          { type: "fallback_message", ...counts(1000, 100) },
        ],
      }),
    ],
    { input: 1000, cost: 0.0045 },
  ],
  ["an empty list of steps", [message({ ...counts(1000, 0), iterations: [] })], { input: 1000, cost: 0.003 }],
  ["fast mode", [message({ ...counts(10_000, 0), speed: "fast" }, "claude-opus-5-6")], { cost: 0.08 }],
  ["an older fast mode", [message({ ...counts(10_000, 0), speed: "fast" }, "claude-opus-4-6")], { cost: 0.3 }],
  ["US-only inference", [message({ ...counts(10_000, 0), inference_geo: "us" }, "claude-opus-5-6")], { cost: 0.044 }],
  [
    "web searches",
    [message({ ...counts(0, 0), server_tool_use: { web_search_requests: 3 } }, "claude-sonnet-5-6")],
    { cost: 0.03 },
  ],
])("Anthropic's usage is read with %s", ([, documents, right]) => {
  expect(bill(messages, documents)).toMatchObject(right);
});

const used = (prompt_tokens: number, completion_tokens: number, more = {}) => ({
  usage: { prompt_tokens, completion_tokens, ...more },
});
const thought = (reasoning_tokens: number) => ({ completion_tokens_details: { reasoning_tokens } });

test.for<[string, unknown[], object]>([
  ["reasoning inside the output", [used(50, 910, { total_tokens: 960, ...thought(900) })], { output: 910 }],
  ["reasoning beside the output", [used(50, 10, { total_tokens: 960, ...thought(900) })], { output: 910 }],
  ["a little reasoning beside it", [used(50, 100, { total_tokens: 160, ...thought(10) })], { output: 110 }],
  ["reasoning beside it and no total", [used(50, 10, thought(900))], { output: 910 }],
  ["reasoning only in the total", [used(50, 10, { total_tokens: 960 })], { input: 50, output: 910 }],
  ["cached tokens at the top", [used(50, 10, { cached_tokens: 30 })], { input: 50, cached: 30 }],
  ["DeepSeek's cache hits", [used(50, 10, { prompt_cache_hit_tokens: 30 })], { input: 50, cached: 30 }],
  ["cached tokens beside the input", [used(5, 10, { cache_read_input_tokens: 300 })], { input: 305, output: 10 }],
  ["a few beside it", [used(50, 10, { cache_read_input_tokens: 30, total_tokens: 90 })], { input: 80, output: 10 }],
  ["usage under x_groq", [{ x_groq: used(50, 10) }], { input: 50, output: 10 }],
  ["usage inside the choice", [{ choices: [used(50, 10)] }], { input: 50, output: 10 }],
  ["empty usage in later chunks", [used(50, 10), used(0, 0), { usage: {} }], { input: 50, output: 10 }],
  ["nothing but zeros", [{ model: "gpt-4o", ...used(0, 0) }], { input: undefined, cost: undefined }],
])("an OpenAI-compatible server's usage is read with %s", ([, documents, right]) => {
  expect(bill(chat, documents)).toMatchObject(right);
});

test("a response is charged for its tier, a long input and the vendor's searches", () => {
  const response = (input: number, more = {}) => [
    { id: "resp_1", model: "gpt-6.2-sol", usage: counts(input, 1000), ...more },
  ];
  const cost = (documents: unknown[]) => bill("/openai/v1/responses", documents, {}, "https://api.openai.com").cost;
  expect(cost(response(100_000))).toBe(0.21);
  expect(cost(response(300_000))).toBe(1.215);
  expect(cost(response(100_000, { service_tier: "priority" }))).toBe(0.42);
  expect(cost(response(100_000, { output: [{ type: "web_search_call" }] }))).toBe(0.22);
});

test("Gemini's audio has its own price, and a cut stream is charged so far", () => {
  const promptTokensDetails = [{ modality: "AUDIO", tokenCount: 100_000 }];
  const usageMetadata = { promptTokenCount: 100_000, candidatesTokenCount: 1000, promptTokensDetails };
  const chunk = { responseId: "r1", modelVersion: "gemini-2.5-flash", usageMetadata };
  const read = bill("/gemini/v1beta/models/m:streamGenerateContent", [chunk]);
  expect(read).toMatchObject({ id: "r1", input: 100_000, output: undefined, cost: 0.1025 });
});

test("a Gemini interaction is read, whole or streamed", () => {
  const usage = { total_input_tokens: 40, total_output_tokens: 2, total_thought_tokens: 30, total_cached_tokens: 10 };
  const interaction = { id: "i1", model: "gemini-2.5-flash", status: "completed", usage };
  for (const document of [interaction, { event_type: "interaction.completed", interaction }])
    expect(bill("/gemini/v1beta/interactions", [document])).toMatchObject({
      id: "i1",
      input: 40,
      output: 32,
      cached: 10,
    });
});

test("a configured price comes first, and a call is unpriced if any of its steps is", () => {
  const mine = { mine: { input: 1, output: 1, cacheWrite: 2, cacheWrite1h: 5 } };
  expect(bill(messages, [message({ ...counts(0, 0), ...hourCache }, "mine")], mine).cost).toBe(0.4);
  const iterations = [
    { type: "message", ...counts(9, 9) },
    { type: "advisor_message", model: "new", ...counts(9, 9) },
  ];
  expect(bill(messages, [message({ iterations })]).cost).toBeUndefined();
});
