import { brotliCompressSync } from "node:zlib";
import { calcPrice } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { configuredUpstream, resolveUpstream } from "../../ingest/edge/gateway/upstreams.js";
import { data } from "../../test/support/dialects/dialect.js";
import { readReply } from "../../test/support/replies.js";
import { dialects } from "../../test/support/vendors.js";
import { anthropic, readMessage } from "./anthropic.js";
import { gemini } from "./gemini.js";
import { openai } from "./openai.js";
import { createPricer } from "./prices.js";

const sse = { "content-type": "text/event-stream" };
const apis = {
  chat: [openai, "/v1/chat/completions"],
  responses: [openai, "/v1/responses"],
  anthropic: [anthropic, "/v1/messages"],
  gemini: [gemini, "/v1beta/models/m:streamGenerateContent"],
} as const;

async function read(api: keyof typeof apis, chunks: (string | Buffer)[], headers: object = sse) {
  const [vendor, path] = apis[api];
  const reader = vendor.endpoints.find((one) => one.path.test(path))?.read;
  const { tokens, toolRequests, model, end } = await readReply(reader, headers, chunks);
  return { ...tokens, model, end, tools: [...toolRequests.values()] };
}

const calls = ["größe😀", "second"].map((name, place) => ({ id: `id${place}`, name, input: { q: "é€" } }));
const turn = { model: "mö", serial: 1, text: "", calls, usage: { input: 100, output: 7, cached: 30 } };
const tools = calls.map(({ id, name }) => ({ callId: id, name }));
const right = { inputTokens: 100, outputTokens: 7, cacheReadTokens: 30, model: "mö", end: "complete", tools };

test.for(Object.keys(apis) as (keyof typeof apis)[])("a %s stream reads the same however it is framed", async (api) => {
  const text = dialects[api].stream(turn, { stream_options: { include_usage: true } }).join("");
  const bytes = Buffer.from(text.replaceAll("\n", "\r\n"));
  // A comment this long makes the reader take each side of the split in a step of its own.
  const padding = Buffer.from(`:${" ".repeat(65_536)}\n`);
  for (let split = 0; split < bytes.length; split += 1) {
    if ((bytes[split] ?? 0) < 0x80 && bytes[split] !== 0x0a) continue;
    const first = Buffer.concat([padding, bytes.subarray(0, split)]);
    expect(await read(api, [first, bytes.subarray(split)])).toMatchObject(right);
  }
  expect(
    await read(
      api,
      [...bytes].map((byte) => Buffer.from([byte])),
    ),
  ).toMatchObject(right);
  expect(await read(api, [`\ufeff${text.trimEnd()}`])).toMatchObject(right);
  expect(await read(api, [text], {})).toMatchObject(right);
  expect(await read(api, [brotliCompressSync(text)], { ...sse, "content-encoding": "br" })).toMatchObject(right);
});

test.for(Object.keys(apis) as (keyof typeof apis)[])("a %s reply of the wrong shape reads as unknown", async (api) => {
  const usage = { prompt_tokens: "9", input_tokens: -1, output_tokens: 1.5, promptTokenCount: null };
  const odd = [null, 4, "x", [null], { usage, usageMetadata: usage, choices: [null, 1], content: 7, output: {} }];
  expect(await read(api, [...odd.map(data), "data: {oops\n\n"])).toEqual({ tools: [] });
});

test.for(Object.keys(apis) as (keyof typeof apis)[])("a %s stream of huge events reads the same", async (api) => {
  const padding = `"padding":[${"1,".repeat(150_000)}"${"\\\\".repeat(3000)}"],`;
  const events = dialects[api].stream(turn, { stream_options: { include_usage: true } });
  expect(
    await read(
      api,
      events.map((event) => event.replace("data: {", `data: {${padding}`)),
    ),
  ).toMatchObject(right);
});

test("a reply with more tool calls than there is room for says so, and its usage is still read", async () => {
  const content = Array.from({ length: 20_000 }, (_, id) => ({ type: "tool_use", id: `${id}`, name: "x" }));
  const whole = JSON.stringify({ content, usage: { input_tokens: 3, output_tokens: 4 } });
  const events = content.map((content_block, index) => data({ index, content_block }));
  const [long, streamed] = [await readReply(readMessage, {}, [whole]), await readReply(readMessage, sse, events)];
  expect(long).toMatchObject({ isPartlyRead: true, tokens: { outputTokens: 4 } });
  expect([streamed.isPartlyRead, streamed.toolRequests.size]).toEqual([true, 4096]);
});

test("an error event inside a stream is an error", async () => {
  const ends = await Promise.all([
    read("chat", [data({ error: { message: "x" } }), "data: [DONE]\n\n"]),
    read("responses", [data({ type: "response.failed", response: { status: "failed" } })]),
    read("anthropic", [data({ type: "error", error: { type: "overloaded_error" } })]),
    read("gemini", [data({ error: { code: 500 } })]),
  ]);
  expect(ends.map(({ end }) => end)).toEqual(Array(4).fill("error"));
});

test("tool calls that all claim index 0 are told apart, and the vendor's own tools are left out", async () => {
  const chunk = (id: string, name: string) =>
    data({ choices: [{ delta: { tool_calls: [{ index: 0, id, function: { name } }] } }] });
  expect((await read("chat", [chunk("a", "one"), chunk("b", "two")])).tools).toHaveLength(2);
  const block = { type: "server_tool_use", id: "s", name: "web_search" };
  expect((await read("anthropic", [data({ type: "content_block_start", content_block: block })])).tools).toEqual([]);
});

test("cache writes count as input, and thinking as output", async () => {
  const usage = { input_tokens: 5, cache_creation_input_tokens: 20, cache_read_input_tokens: 100, output_tokens: 2 };
  expect(await read("anthropic", [JSON.stringify({ usage })], {})).toMatchObject({
    inputTokens: 125,
    cacheWriteTokens: 20,
  });
  const usageMetadata = { promptTokenCount: 4, candidatesTokenCount: 2, thoughtsTokenCount: 30 };
  const array = JSON.stringify([{}, { candidates: [{ finishReason: "STOP" }], usageMetadata }]);
  expect(await read("gemini", [array], {})).toMatchObject({ inputTokens: 4, outputTokens: 32 });
});

test.for([
  ["", "/chat/completions", "/v1/chat/completions"],
  ["/api/v1", "/v1/chat/completions", "/api/v1/chat/completions"],
  ["/openai", "/v1/responses", "/openai/v1/responses"],
  ["/v1beta/openai", "/v1/chat/completions", "/v1beta/openai/chat/completions"],
  ["/backend-api/codex", "/v1/responses", "/backend-api/codex/responses"],
  ["/api", "/v1/responses", "/api/v1/responses"],
  ["/openai/v1", "/v1/responses", "/openai/v1/responses"],
  ["", "/deployments/d/chat/completions?api-version=1", "/openai/deployments/d/chat/completions?api-version=1"],
  ["/openai", "/openai/deployments/d/embeddings", "/openai/deployments/d/embeddings"],
  ["", "/responses?api-version=1", "/openai/responses?api-version=1"],
])("an upstream path of %j and a request for %s give %s", ([base = "", asked = "", expected]) => {
  expect(openai.upstreamPath(base, asked)).toBe(expected);
});

test("a key goes only to the address that it came with", () => {
  const [here, there] = ["http://127.0.0.1:1", "http://127.0.0.1:2"];
  const choose = (settings: object, env: object, bound = {}) => {
    const configured = configuredUpstream(openai, { vendors: { openai: settings } } as any, { ...env }, 3210);
    const { origin, key } = resolveUpstream(openai, configured, bound);
    return [origin, key];
  };
  const shell = { OPENAI_API_KEY: "k", OPENAI_BASE_URL: `${here}/v1` };
  expect(choose({}, shell)).toEqual([here, "k"]);
  expect(choose({ upstream: there }, shell)).toEqual([there, undefined]);
  expect(choose({}, shell, { url: there })).toEqual([there, undefined]);
  expect(choose({ upstream: there, keyVariable: "MINE" }, { ...shell, MINE: "m" })).toEqual([there, "m"]);
  expect(choose({ upstream: there }, { OPENAI_API_KEY: "evl_x" })).toEqual([there, undefined]);
  expect(() => choose({}, shell, { url: "ftp://127.0.0.1" })).toThrow(/not a plain http/);
});

test.for([
  ["openai", "openai", "gpt-4o-mini"],
  ["openai", "deepseek", "deepseek-chat"],
  ["anthropic", "anthropic", "claude-haiku-4-5"],
  ["gemini", "google", "gemini-2.5-pro"],
] as const)("on /%s, %s's %s costs what the price list says", ([vendor, providerId, model]) => {
  const tokens = { inputTokens: 300_000, outputTokens: 900, cacheReadTokens: 7000, cacheWriteTokens: 500 };
  const usage = { input_tokens: 300_000, output_tokens: 900, cache_read_tokens: 7000, cache_write_tokens: 500 };
  const cost = createPricer({})(vendor, "http://127.0.0.1:1", model, { tokens, toolRequests: new Map() });
  expect(cost).toBeCloseTo(calcPrice(usage, model, { providerId })?.total_price ?? Number.NaN, 9);
});
