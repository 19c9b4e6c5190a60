import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { runInNewContext } from "node:vm";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { createClient, flush, logTrace, subscribe, wrapFetch } from "../adapters/sdk/index.js";
import { verifyBundle } from "../adapters/sdk/verify.js";
import { locateHome } from "../infra/home.js";
import { digestValue } from "../ledger/digests.js";
import { loadKeyring } from "../ledger/keys/keyring.js";
import { TestLedger } from "./support/ledger.js";
import { eventsOf } from "./support/sdk.js";
import { startVendors, type Vendors } from "./support/vendors.js";

const ledger = new TestLedger();
let vendors: Vendors;
let key: string;
beforeAll(async () => {
  vendors = await startVendors();
  await ledger.configure(`gateway:\n  openai:\n    upstream: ${vendors.url}\n`).up();
  key = await ledger.ok("keys", "show");
  vi.stubEnv("LEDGER_HOME", ledger.home);
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

const natsLogin = async (...flags: string[]) => JSON.parse(await ledger.ok("nats", "credentials", "--role", ...flags));
async function steps(agent: string): Promise<string[]> {
  await flush(30_000);
  return eventsOf(ledger, agent).map(({ kind, name, phase }) => `${kind} ${name} ${phase}`);
}

test.for([
  ["home", "api", async () => ({ agentId: "home" })],
  ["http", "api", async () => ({ url: ledger.urls.bridge, lease: await ledger.lease("http", "events:write") })],
  ["nats", "nats", async () => ({ nats: await natsLogin("publisher", "--agent", "nats") })],
] as const)("an action recorded over %s verifies, with keyed digests", async ([agent, channel, connection]) => {
  const client = createClient({ agentId: "claimed", session: "chat-7", ...(await connection()) });
  const input = { path: "a.txt" };
  const action = client.start({ name: "read", input, callId: "c1" });
  input.path = "changed afterwards";
  action.complete({ output: "text" });
  expect(await client.flush(30_000)).toBe(true);

  const [request, outcome] = eventsOf(ledger, agent);
  const digestKey = loadKeyring(locateHome(ledger.home)).digestKey(agent);
  expect(request).toMatchObject({ channel, trust: "self_reported", sessionId: expect.stringMatching(/^ses_/) });
  expect(request?.inputDigest).toBe(digestValue(digestKey, request ?? {}, { path: "a.txt" }).digest);
  // A loaded machine may send an event by way of the spool.
  const logged = { state: "logged", status: 201, index: outcome?.index, checkpoint: expect.stringContaining("— ") };
  expect([logged, { state: "spooled" }]).toContainEqual((await action.receipts())[1]);
  expect(await ledger.json("verify", "--action", action.id)).toMatchObject({ verdict: "verified", agent });
});

test("a function's result and error pass through unchanged, and parallel calls keep their own ids", async () => {
  const client = createClient({ agentId: "parallel" });
  const error = new RangeError("secret");
  const call = (name: string, millis: number) =>
    client.record({ name }, async () => {
      await sleep(millis);
      return client.record({ name: `${name} inner` }, () => {
        if (name === "slow") throw error;
        return name;
      });
    });
  const [slow, quick] = await Promise.allSettled([call("slow", 20), call("quick", 0)]);
  expect([(slow as any).reason === error, quick]).toEqual([true, { status: "fulfilled", value: "quick" }]);
  await client.flush(30_000);
  const outcomes = eventsOf(ledger, "parallel").filter(({ phase }) => phase !== "requested");
  const [quickInner, quickOuter, slowInner, slowOuter] = outcomes;
  expect(outcomes.map(({ name, phase, cause }) => [name, phase, cause])).toEqual([
    ["quick inner", "completed", undefined],
    ["quick", "completed", undefined],
    ["slow inner", "failed", "range_error"],
    ["slow", "failed", "range_error"],
  ]);
  expect([quickInner?.parentActionId, slowInner?.parentActionId]).toEqual([quickOuter?.actionId, slowOuter?.actionId]);
});

test("work that has yet to run or to fail is never recorded as completed", async () => {
  const client = createClient({ agentId: "lazy" });
  const then = vi.fn();
  const builder = { then };
  expect(client.record({ name: "builder" }, () => builder)).toBe(builder);
  await expect(client.record({ name: "foreign" }, () => runInNewContext("Promise.reject(7)"))).rejects.toBe(7);
  expect(then).not.toHaveBeenCalled();
  expect((await steps("lazy")).filter((step) => !step.endsWith("requested"))).toEqual([
    "tool builder unknown",
    "tool foreign failed",
  ]);
});

test("odd arguments are recorded, and a bad event is a receipt rather than an error", async () => {
  const client = createClient({ agentId: "odd agent!" });
  const circular: any = { big: 1n, text: "x".repeat(5_000_000) };
  circular.self = circular;
  client.record({ name: "n".repeat(9000), id: "not an id", input: circular }, () => circular);
  expect(await client.note({ kind: "nonsense" as any })).toMatchObject({ state: "refused", code: "event_invalid" });
  expect(await logTrace(null as any)).toMatchObject({ state: "refused" });
  await client.flush(30_000);
  const [request, outcome] = eventsOf(ledger, "odd-agent-");
  expect(request).toMatchObject({ inputDigest: outcome?.outputDigest, claimedAgent: "odd agent!" });
  expect(request?.inputBytes).toBeGreaterThan(5_000_000);
});

test("logTrace pairs each result with its call, and a lone result is marked as inferred", async () => {
  const trace = (type: string, data: object) => logTrace({ agentId: "traced", type, data });
  trace("tool_call", { tool: "read_file", id: "1" });
  trace("tool_call", { tool: "read_file", id: "2" });
  trace("tool_result", { id: "1", error: "no" });
  trace("tool_result", { tool: "lone" });
  trace("thought", { text: "hm" });
  expect(await steps("traced")).toEqual([
    "tool read_file requested",
    "tool read_file requested",
    "tool read_file failed",
    "tool lone requested",
    "tool lone completed",
    "other undefined note",
  ]);
  const [first, , failed, lone] = eventsOf(ledger, "traced");
  expect([failed?.actionId, lone?.inferred]).toEqual([first?.actionId, true]);
});

const chat = { method: "POST", body: JSON.stringify({ model: "gpt-4o", messages: [{ role: "user", content: "hi" }] }) };

test("wrapFetch sends a model call through the gateway, with no lease given, and reports other requests", async () => {
  const gatewayBaseUrl = `${ledger.urls.gateway}/openai`;
  const wrapped = wrapFetch(fetch, { agentId: "fetcher", gatewayBaseUrl, forceBaseUrl: true });
  const headers = { authorization: "Bearer made-up" };
  const response = await wrapped(new Request(`${vendors.url}/v1/chat/completions`, { ...chat, headers }));
  expect((await response.json()).choices[0].message.content).toBe("MOCK_DONE");
  expect(vendors.requests.at(-1)).toMatchObject({ key: "made-up", body: { model: "gpt-4o" } });
  expect((await wrapped(`${vendors.url}/private?token=1`)).status).toBe(404);
  expect(vendors.requests.at(-1)?.headers["x-ledger-lease"]).toBeUndefined();

  const outcomes = () => eventsOf(ledger, "fetcher").filter(({ phase }) => phase !== "requested");
  await expect.poll(outcomes, { timeout: 30_000 }).toHaveLength(2);
  expect(outcomes().sort((left, right) => left.kind.localeCompare(right.kind))).toMatchObject([
    { kind: "llm", trust: "observed", llm: { inputTokens: 10 } },
    { kind: "network", trust: "self_reported", name: `GET ${new URL(vendors.url).host}`, cause: "http_404" },
  ]);
});

test("with the gateway down, only an agent that has no lease goes direct", async () => {
  const gone = await startVendors();
  await gone.close();
  const options = { agentId: "direct", gatewayBaseUrl: `${gone.url}/openai`, forceBaseUrl: true };
  const url = `${vendors.url}/v1/chat/completions`;
  await expect(wrapFetch(fetch, { ...options, lease: "evl_given" })(url, chat)).rejects.toThrow("fetch failed");
  expect((await wrapFetch(fetch, options)(url, chat)).status).toBe(200);
  expect(await steps("direct")).toEqual(["llm gpt-4o requested", "llm gpt-4o completed"]);
});

test.for([
  ["home", async () => ({})],
  ["bridge", async () => ({ url: ledger.urls.bridge, lease: await ledger.lease("reader", "evidence:read"), key })],
  ["nats", async () => ({ nats: await natsLogin("subscriber") })],
] as const)("a subscriber on the %s resumes, follows, and proves what it reads", async ([name, connection]) => {
  const agent = `watched-${name}`;
  const client = createClient({ agentId: agent });
  for (let count = 0; count < 300; count += 1) client.note({ name: String(count) });
  await client.flush(30_000);
  const names: unknown[] = [];
  const from = eventsOf(ledger, agent)[40]?.index;
  for await (const entry of subscribe({ ...(await connection()), from, agent })) {
    if (names.push(Number(entry.event.name)) === 260) client.note({ name: "300" });
    if (names.length < 261) continue;
    expect((await entry.prove()).checkpoint.size).toBeGreaterThan(entry.index);
    break;
  }
  expect(names).toEqual(Array.from({ length: 261 }, (_, place) => 40 + place));
});

test("a subscriber that proves refuses a changed entry, and a bridge with no key to check it by", async () => {
  const lease = await ledger.lease("reader", "evidence:read");
  const changing = createServer(async (request, response) => {
    const { bytes } = await ledger.call(request.url ?? "", lease);
    response.end(Buffer.from(bytes.toString("latin1").replaceAll("_ledger", "_lodger"), "latin1"));
  });
  await once(changing.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void changing.close().closeAllConnections());
  const options = { url: `http://127.0.0.1:${(changing.address() as any).port}`, lease, from: 0, prove: true };
  await expect(subscribe({ ...options, key }).next()).rejects.toMatchObject({ code: "tampered" });
  await expect(subscribe(options).next()).rejects.toMatchObject({ code: "untrusted_key" });
  expect(await subscribe({ signal: AbortSignal.timeout(50), agent: "nobody" }).next()).toMatchObject({ done: true });
});

test("a subscriber is told when its log is replaced, and does not skip the new one's first entries", async () => {
  const own = await TestLedger.forTest().up();
  await own.lease("reader", "evidence:read");
  const entries = subscribe({ home: own.home, from: 0 });
  await entries.next();
  await (await own.down()).up("--new-log");
  const readOn = async () => {
    while (!(await entries.next()).done);
  };
  await expect(readOn()).rejects.toMatchObject({ code: "rollback" });
});

test("verifyBundle accepts an export, and fails closed on a dropped entry or an absent key", async () => {
  await ledger.ok("export", "--agent", "home", "--out", "home.jsonl");
  const text = readFileSync(ledger.path("home.jsonl"), "utf8");
  expect(await verifyBundle(new Blob([text]), { key })).toMatchObject({ verdict: "verified" });
  const shorter = text.split("\n").toSpliced(1, 1).join("\n");
  expect(await verifyBundle(shorter, { key })).toMatchObject({ verdict: "fail_closed", reasons: ["entries_omitted"] });
  expect(await verifyBundle(text, { key: [] })).toMatchObject({ verdict: "fail_closed", reasons: ["untrusted_key"] });
});
