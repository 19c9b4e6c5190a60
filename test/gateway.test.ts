import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI, { AzureOpenAI } from "openai";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { Spool } from "../ingest/edge/delivery/spool.js";
import { openEvidence } from "../ledger/evidence.js";
import { openVaultReader } from "../ledger/vault/reader.js";
import { apis, GatewayLedger, vendorKey } from "./support/gateway.js";
import { sendJson, sendReply, startVendors, type Vendors } from "./support/vendors.js";

const ledger = new GatewayLedger();
let vendors: Vendors;
const turns = [[{ name: "lookup", input: { q: "é€😀" } }, { name: "größe" }]];
const right = { state: "completed", input_tokens: 1000, output_tokens: 50, cache_read_tokens: 400 };
const everyApi = Object.keys(apis) as (keyof typeof apis)[];
const sse = { "content-type": "text/event-stream" };

beforeAll(async () => {
  vendors = await startVendors();
  await ledger.start(vendors, "  prices: { my-model: { input: 2, output: 10, cacheRead: 1 } }");
});
beforeEach(() => {
  vendors.script = { turns, usage: { input: 1000, output: 50, cached: 400 } };
  vendors.send = undefined;
  vendors.requests.length = 0;
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

describe.for(everyApi)("%s", (api) => {
  test.for([false, true])(
    "bytes pass unchanged, and tokens, cost and tools are recorded (stream: %s)",
    async (stream) => {
      let sent = "";
      vendors.send = (response, reply) => {
        sent = reply.pieces.join("");
        sendReply(response, reply);
      };
      const { path, body } = apis[api](stream);
      const text = JSON.stringify(body, null, 1);
      expect((await ledger.send({ path, body: text })).bytes.toString()).toBe(sent);
      expect(vendors.requests).toMatchObject([
        { key: vendorKey, url: path.replace(/^\/\w+/, ""), bytes: Buffer.from(text) },
      ]);
      expect(JSON.stringify(vendors.requests[0]?.headers)).not.toContain(ledger.token);
      const call = await ledger.lastCall();
      expect(call).toMatchObject({ ...right, agent: "bot", trust: "observed", tool_names: ["lookup", "größe"] });
      // List prices for 600 new, 400 cached and 50 output tokens.
      expect(call.cost_usd).toBeCloseTo(
        { chat: 0.0025, responses: 0.0025, anthropic: 0.00267, gemini: 0.000317 }[api],
        7,
      );
      expect(call.latency_ms).toBeGreaterThanOrEqual(call.first_byte_ms);
    },
  );

  test("a gzip stream with CRLF reaches the client as it was, and is read", async () => {
    let sent = Buffer.alloc(0);
    vendors.send = (response, { pieces }) => {
      sent = gzipSync(pieces.join("").replaceAll("\n", "\r\n"));
      response.writeHead(200, { ...sse, "content-encoding": "gzip" }).write(sent.subarray(0, 99));
      response.end(sent.subarray(99));
    };
    const reply = await ledger.send({ ...apis[api](true), headers: { "accept-encoding": "zstd, gzip" } });
    expect([reply.bytes, vendors.requests[0]?.headers["accept-encoding"]]).toEqual([sent, "gzip"]);
    expect(await ledger.lastCall()).toMatchObject({ ...right, tool_names: ["lookup", "größe"] });
  });

  test("a cut stream is an error for the client, and a failure with unknown output", async () => {
    vendors.script.turns = [];
    let first = "";
    vendors.send = (response, { pieces }) => {
      first = pieces[0] ?? "";
      response.writeHead(200, sse).write(first, () => response.destroy());
    };
    expect(await ledger.send(apis[api](true))).toMatchObject({ whole: false, bytes: Buffer.from(first) });
    // Only Anthropic has reported the input by then, and that much is charged.
    const unknown = { output_tokens: null, cost_usd: api === "anthropic" ? 0.001935 : null };
    expect(await ledger.lastCall()).toMatchObject({ state: "failed", cause: "upstream_cut", ...unknown });
  });

  test("usage that the vendor leaves out is NULL", async () => {
    vendors.script.usage = null;
    await ledger.send(apis[api](true));
    const unknown = { input_tokens: null, output_tokens: null, cache_read_tokens: null, cost_usd: null };
    expect(await ledger.lastCall()).toMatchObject({ state: "completed", ...unknown });
  });
});

test("the vendors' own clients work, with the lease as their key", async () => {
  const { token: apiKey, urls } = ledger;
  const messages = [{ role: "user" as const, content: "hi" }];
  const said = [
    await new OpenAI({ apiKey, baseURL: `${urls.gateway}/openai` }).responses
      .stream({ model: "gpt-4o", input: "hi" })
      .finalResponse()
      .then((response) => response.output_text),
    await new AzureOpenAI({ apiKey, endpoint: `${urls.gateway}/openai`, apiVersion: "2024-10-21" }).chat.completions
      .create({ model: "my-model", messages })
      .then(({ choices }) => choices[0]?.message.content),
    await new Anthropic({ apiKey, baseURL: `${urls.gateway}/anthropic` }).messages
      .stream({ model: "claude-x", max_tokens: 9, messages })
      .finalText(),
    await new GoogleGenAI({ apiKey, httpOptions: { baseUrl: `${urls.gateway}/gemini` } }).models
      .generateContent({ model: "gemini-x", contents: "hi" })
      .then(({ text }) => text),
  ];
  expect(said).toEqual(Array(4).fill("MOCK_DONE"));
  expect(vendors.requests).toMatchObject([
    { url: "/v1/responses", headers: { authorization: `Bearer ${vendorKey}` } },
    { url: "/openai/deployments/my-model/chat/completions?api-version=2024-10-21", headers: { "api-key": vendorKey } },
    { url: "/v1/messages", headers: { "x-api-key": vendorKey } },
    { url: "/v1beta/models/gemini-x:generateContent", headers: { "x-goog-api-key": vendorKey } },
  ]);
  const costs = await ledger.settled(
    "SELECT cost_usd FROM llm_calls WHERE model IN ('my-model', 'gemini-x') ORDER BY 1",
  );
  expect(costs).toEqual([{ cost_usd: 0.0021 }, { cost_usd: null }]);
});

test("each event reaches the client before the next is sent", async () => {
  let arrived = () => {};
  vendors.send = async (response, { pieces }) => {
    response.writeHead(200, sse);
    for (const piece of pieces) {
      await new Promise<void>((resolve) => {
        arrived = resolve;
        response.write(piece);
      });
    }
    response.end();
  };
  expect(await ledger.send({ ...apis.chat(true), onData: () => arrived() })).toMatchObject({ whole: true });
});

test("a client that hangs up ends the upstream's call too", async () => {
  let closed: Promise<unknown> | undefined;
  vendors.send = (response, { pieces }) => {
    closed = once(response, "close");
    response.writeHead(200, sse).write(pieces[0]);
  };
  await ledger.send({ ...apis.anthropic(true), onData: (_, hangUp) => hangUp() });
  await closed;
  const partial = { input_tokens: 1000, output_tokens: null };
  expect(await ledger.lastCall()).toMatchObject({ state: "failed", cause: "client_closed", ...partial });
});

test("a client that hangs up after the last event has a completed call", async () => {
  vendors.send = (response, { pieces }) => response.writeHead(200, sse).write(pieces.join(""));
  await ledger.send({ ...apis.chat(true), onData: (chunk, hangUp) => chunk.includes("[DONE]") && hangUp() });
  expect(await ledger.lastCall()).toMatchObject(right);
});

test("a stream that stops early is a failure, and a closed connection is never made a clean end", async () => {
  vendors.send = (response, { pieces }) => response.writeHead(200, sse).end(pieces[0]);
  await ledger.send(apis.chat(true));
  expect(await ledger.lastCall()).toMatchObject({ state: "failed", cause: "stream_incomplete" });
  vendors.send = (response, { pieces }) =>
    response.socket?.end(`HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n${pieces[0]}`);
  expect(await ledger.send(apis.chat(true))).toMatchObject({ status: 200, whole: false });
  expect(await ledger.lastCall()).toMatchObject({ state: "failed", cause: "upstream_cut" });
});

test.for([429, 500, 307])("a %i passes through with its headers, and is not retried or followed", async (status) => {
  const headers = { "retry-after": "7", location: `${vendors.url}/elsewhere` };
  vendors.send = (response) => sendJson(response, status, { error: { message: "no" } }, headers);
  const reply = await ledger.send(apis.chat(false));
  expect(reply).toMatchObject({ status, headers, bytes: Buffer.from('{"error":{"message":"no"}}') });
  expect(vendors.requests).toHaveLength(1);
  const failure = { state: "failed", cause: `http_${status}`, http_status: status, input_tokens: null };
  expect(await ledger.lastCall()).toMatchObject(failure);
});

test("a 20 MB request arrives whole, and is in the vault whole", async () => {
  const body = Buffer.from(
    JSON.stringify({ model: "big", messages: [{ role: "user", content: "word ".repeat(4e6) }] }),
  );
  expect((await ledger.send({ path: "/openai/v1/chat/completions", body })).status).toBe(200);
  expect(vendors.requests[0]?.bytes.equals(body)).toBe(true);
  const call = await ledger.lastCall();
  expect(call).toMatchObject({ ...right, model: "big" });
  const home = locateHome(ledger.home);
  const evidence = openEvidence(home);
  const [requested]: any[] = evidence.find.action(call.action_id);
  const kept: any = (await openVaultReader(home, evidence)).read(requested, requested.event.content[0]);
  expect(body.equals(kept.bytes)).toBe(true);
});

test("more tool calls than one event holds are all logged, and all cross-checked", async () => {
  vendors.script.turns = [Array.from({ length: 150 }, (_, place) => ({ id: `many${place}`, name: "x".repeat(300) }))];
  await ledger.send({ ...apis.chat(true), headers: { "x-ledger-session": "many" } });
  const call = await ledger.lastCall();
  expect(call).toMatchObject(right);
  const entries = openEvidence(locateHome(ledger.home)).find.action(call.action_id);
  expect(new Set(entries.flatMap(({ event }) => event.llm?.toolRequests ?? []).map(({ callId }) => callId)).size).toBe(
    150,
  );
  const covered = `SELECT count(DISTINCT call_id) AS n FROM tool_coverage WHERE llm_action_id = '${call.action_id}'`;
  expect(await ledger.settled(covered)).toEqual([{ n: 150 }]);
  expect((await ledger.json("verify", "--session", call.session_id)).coverage).toMatchObject({ unobserved: 150 });
});

test("a client with its own login keeps it, and its session is the one that its hooks report", async () => {
  const login = { authorization: "Bearer own-login-token", "x-claude-code-session-id": "their-session" };
  const { path, body } = apis.anthropic(true);
  await ledger.send({ path, body, headers: { ...login, "x-ledger-lease": ledger.token } });
  await ledger.send({ path: `/${ledger.token}${path}`, body, headers: login });
  for (const { headers, url } of vendors.requests) {
    expect(headers).toMatchObject(login);
    expect(JSON.stringify([headers, url])).not.toMatch(new RegExp(`${ledger.token}|${vendorKey}`));
  }
  await ledger.lastCall();
  expect(await ledger.json("verify", "--session", "their-session")).toMatchObject({ counts: { verified: 2 } });
});

test("a login beside a lease goes on where the gateway has no key of its own", async () => {
  const own = await startVendors();
  onTestFinished(() => own.close());
  const token = await ledger.lease("subscriber", "gateway:llm");
  const bound = await ledger.bind(token, { upstreams: { anthropic: { url: own.url } } });
  await ledger.send({ ...apis.anthropic(false), headers: { authorization: "Bearer own-login", "x-api-key": token } });
  await bound.release();
  expect(own.requests).toMatchObject([{ key: "own-login" }]);
  await ledger.lastCall(token);
});

test("a lease in the query is swapped too", async () => {
  const { path, body } = apis.gemini(true);
  await ledger.send({ path: `${path}&key=${ledger.token}`, body, headers: { authorization: undefined } });
  expect(vendors.requests).toMatchObject([{ url: path.replace("/gemini", ""), key: vendorKey }]);
});

test("the lease's scope, routes, models and rate are enforced before anything is sent", async () => {
  const [narrow, reader] = await Promise.all([
    ledger.lease("narrow", "gateway:llm", "--routes", "/openai", "--models", "gpt-*", "--rpm", "6"),
    ledger.lease("reader", "evidence:read"),
  ]);
  const codeOf = async (sent: any, token = narrow) =>
    JSON.parse((await ledger.send(sent, token)).bytes.toString()).code;
  const { path } = apis.chat(false);
  expect([
    await codeOf(apis.chat(false), "sk-a-vendor-key"),
    await codeOf(apis.chat(false), `evl_${"a".repeat(43)}`),
    await codeOf(apis.chat(false), reader),
    await codeOf(apis.anthropic(false)),
    await codeOf({ path, body: '{"model":"o1","model":"gpt-4o"}' }),
    await codeOf({ path, body: "{}" }),
    await codeOf({ path: "/openai/deployments/o1/chat/completions", body: { model: "gpt-4o" } }),
    await codeOf({ path: "/openai/v1/batches", body: {} }),
    await codeOf({ path, body: { model: "o1" } }),
  ]).toEqual([
    "lease_missing",
    "lease_unknown",
    ...Array(2).fill("lease_forbidden"),
    "json_ambiguous",
    ...Array(4).fill("lease_forbidden"),
  ]);
  expect(vendors.requests).toEqual([]);
  const denied = await ledger.lastCall(narrow);
  expect(denied).toMatchObject({ agent: "narrow", model: "o1", state: "denied", cause: "lease_forbidden" });
  expect(await ledger.json("verify", "--action", denied.action_id)).toMatchObject({ verdict: "verified" });

  expect((await ledger.send(apis.chat(false), narrow)).status).toBe(200);
  expect(await ledger.send(apis.chat(false), narrow)).toMatchObject({
    status: 429,
    headers: { "retry-after": expect.stringMatching(/^\d+$/) },
  });
});

test("no path or header takes a request anywhere but the configured upstream", async () => {
  const other = await startVendors();
  onTestFinished(() => other.close());
  const host = new URL(other.url).host;
  const { path, body } = apis.chat(false);
  for (const bent of [
    other.url + path,
    `/${host}${path}`,
    `/openai//${host}/v1/responses`,
    "/openai/%2e%2e/v1/responses",
  ])
    expect((await ledger.send({ path: bent, body })).status).toBeGreaterThanOrEqual(400);
  await ledger.send({ path, body, headers: { host, "x-forwarded-host": host } });
  expect([other.requests.length, vendors.requests.length]).toEqual([0, 1]);
});

test("counting tokens is not a model call, and any other use of the key is recorded", async () => {
  const before = await ledger.settled("SELECT count(*) FROM llm_calls");
  expect((await ledger.send({ path: "/anthropic/v1/messages/count_tokens", body: { model: "m" } })).status).toBe(200);
  await ledger.send({ path: "/openai/v1/files/file-abc/content" });
  expect(await ledger.settled("SELECT count(*) FROM llm_calls")).toEqual(before);
  const query = "SELECT name, state FROM actions WHERE kind = 'network' AND agent = 'bot'";
  expect(await ledger.settled(query)).toEqual([{ name: "GET /v1/files", state: "failed" }]);
});

test("a bound lease uses its run's upstream, key and session, and the service's key stays at its own upstream", async () => {
  const own = await startVendors();
  onTestFinished(() => own.close());
  const token = await ledger.lease("wrapped", "gateway:llm");
  const upstreams = { openai: { url: `${own.url}/api/v1`, key: "the-run's-own-key" }, gemini: { url: own.url } };
  const bound = await ledger.bind(token, { parentActionId: "the-process", upstreams });
  for (const api of ["gemini", "anthropic", "chat"] as const) await ledger.send(apis[api](false), token);
  expect(own.requests).toMatchObject([
    { key: undefined },
    { url: "/api/v1/chat/completions", key: "the-run's-own-key" },
  ]);
  expect(vendors.requests).toMatchObject([{ key: vendorKey }]);
  expect(await bound.settle(20_000)).toBe(true);
  const [last] = await ledger.sql("SELECT count(*) AS count FROM llm_calls WHERE parent_action_id = 'the-process'");
  expect(last).toEqual({ count: 3 });
  await bound.release();
  expect((await ledger.send(apis.chat(false), token)).status).toBe(503);
  expect(ledger.filesHolding("the-run's-own-key")).toEqual([]);
});

test("an upstream that does not answer is a 502 that names it", async () => {
  const server = createServer().on("connection", (socket) => socket.once("data", () => socket.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  const token = await ledger.lease("lost", "gateway:llm");
  const bound = await ledger.bind(token, { upstreams: { openai: { url } } });
  const reply = await ledger.send(apis.chat(false), token);
  await bound.release();
  expect([reply.status, reply.bytes.toString()]).toEqual([502, expect.stringContaining(url)]);
  expect(await ledger.lastCall(token)).toMatchObject({ state: "failed", cause: "upstream_unreachable" });
});

test("while the writer is away calls go on, and they are logged even after their lease has ended", async () => {
  const [token, status] = await Promise.all([ledger.lease("patient", "gateway:llm"), ledger.json("status")]);
  let answer = () => {};
  const asked = new Promise<void>((resolve) => {
    vendors.send = (response, reply) => {
      answer = () => sendReply(response, reply);
      resolve();
    };
  });
  const slow = ledger.send(apis.chat(false), token);
  await asked;
  await ledger.ok("lease", "revoke", token);
  const { pid } = status.processes.find(({ name }: any) => name === "ledger");
  process.kill(pid, "SIGSTOP");
  try {
    vendors.send = undefined;
    answer();
    expect([(await slow).status, (await ledger.send(apis.chat(false))).status]).toEqual([200, 200]);
    while (new Spool(join(ledger.home, "spool")).names("patient").length === 0) await sleep(50);
    // One outcome and one whole call, whether each is in the journal or in an item by now.
    await expect.poll(async () => (await ledger.json("status")).spooled, { timeout: 20_000 }).toBe(3);
  } finally {
    process.kill(pid, "SIGCONT");
  }
  expect(await ledger.settled("SELECT state FROM llm_calls WHERE agent = 'patient'", token)).toEqual([
    { state: "completed" },
  ]);
  expect(await ledger.settled("FROM records WHERE type = 'spool_gap'")).toEqual([]);
});

test("a call that is open when the gateway is killed is logged as unknown, and a bound run carries on", async () => {
  const own = await startVendors();
  onTestFinished(() => own.close());
  const [token, status] = await Promise.all([ledger.lease("killed", "gateway:llm"), ledger.json("status")]);
  const bound = await ledger.bind(token, { upstreams: { openai: { url: own.url, key: "the-run's-own-key" } } });
  own.send = () => process.kill(status.processes.find(({ name }: any) => name === "ingest").pid, "SIGKILL");
  await expect(ledger.send(apis.chat(false), token)).rejects.toThrow();
  own.send = undefined;

  while ((await ledger.send(apis.chat(false), token).catch(() => undefined))?.status !== 200) await sleep(50);
  expect([own.requests.at(-1)?.key, vendors.requests]).toEqual(["the-run's-own-key", []]);
  expect(await bound.settle(20_000)).toBe(true);
  await bound.release();
  expect(await ledger.sql("SELECT state, cause FROM llm_calls WHERE agent = 'killed' ORDER BY requested_at")).toEqual([
    { state: "unknown", cause: "gateway_stopped" },
    { state: "completed", cause: null },
  ]);
  expect(await ledger.sql("FROM rejections")).toEqual([]);
});

test("under a cost budget, neither a cancelled stream nor a model with no price is free", async () => {
  const own = new GatewayLedger();
  onTestFinished(() => own.dispose());
  await own.start(vendors);
  await own.ok("policy", "init");
  appendFileSync(join(own.home, "policy.yaml"), "budgets: [{ per: month, costUsd: 0.001 }]\n");
  await own.ok("policy", "seal");
  const [cancelling, unpriced] = [await own.lease("a", "gateway:llm"), await own.lease("b", "gateway:llm")];
  const newModel = { ...apis.chat(false), body: { model: "too-new-for-any-list" } };
  expect((await own.send(newModel, unpriced)).status).toBe(200);
  expect(await own.lastCall(unpriced)).toMatchObject({ cost_usd: null });
  vendors.send = (response, { pieces }) => response.writeHead(200, sse).write(pieces[0]);
  await own.send({ ...apis.anthropic(true), onData: (_, hangUp) => hangUp() }, cancelling);
  await expect.poll(() => own.sql("FROM llm_calls WHERE cause = 'client_closed'"), { timeout: 20_000 }).toHaveLength(1);

  for (const token of [cancelling, unpriced])
    expect(`${(await own.send(newModel, token)).bytes}`).toContain("budget_exhausted");
  expect((await own.run(["policy", "show"])).stderr).toContain("an estimate for 1 call with no known price");
});
