import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { waitFor } from "../infra/wait.js";
import { folderOf } from "../ledger/vault/pack.js";
import { data } from "./support/dialects/dialect.js";
import { GatewayLedger, vendorKey } from "./support/gateway.js";
import { sendJson, startVendors, type Vendors } from "./support/vendors.js";

const ledger = new GatewayLedger();
let vendors: Vendors;

beforeAll(async () => {
  vendors = await startVendors();
  await ledger.start(vendors);
});
beforeEach(() => {
  vendors.send = undefined;
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

/** Makes a model call in a session, and returns its row. */
async function talk(session: string, ...said: string[]) {
  const body = { model: "m", messages: said.map((content) => ({ role: "user", content })) };
  await ledger.send({ path: "/openai/v1/chat/completions", body, headers: { "x-ledger-session": session } });
  return ledger.lastCall();
}

const show = (call: any) => ledger.json("vault", "show", "--action", call.action_id);
const statesOf = async (call: any) => (await show(call)).content.map(({ state }: any) => state);

test("a call's request and response are shown, checked, and readable in no file", async () => {
  const call = await talk("plain", "a canary é😀 \u009b2J");
  const { code, stdout } = await ledger.run(["vault", "show", "--action", call.action_id]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^request .*matches the log\n.*a canary é😀 \\u009b2J.*\nresponse .*\n.*MOCK_DONE/);
  const raw = await ledger.ok("vault", "show", "--action", call.action_id, "--role", "request", "--raw");
  expect(raw).toBe(vendors.requests.at(-1)?.bytes.toString());
  expect(ledger.filesHolding("a canary")).toEqual([]);
});

test("a lease or a key reaches no store, whether prompted, echoed in an error, or streamed in bits", async () => {
  vendors.send = (response) => sendJson(response, 401, { error: { message: `Incorrect key: ${vendorKey}` } });
  const echoed = await talk("secrets", `my lease is ${ledger.token}`);
  const bits = `${vendorKey} ${ledger.token}`.match(/.{1,4}/g) ?? [];
  const events = bits.map((content) => data({ model: vendorKey, choices: [{ delta: { content } }] }));
  vendors.send = (response) => response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
  const streamed = await talk("secrets", "say them");

  const [request, error] = (await show(echoed)).content;
  expect([request.text, error.text]).toEqual([
    expect.stringContaining('"my lease is [REDACTED]"'),
    '{"error":{"message":"Incorrect key: [REDACTED]"}}',
  ]);
  const said = [...(await show(streamed)).content[1].text.matchAll(/"content":"([^"]*)"/g)].map((match) => match[1]);
  expect(said.join("")).toMatch(/^(\[REDACTED\])+ (\[REDACTED\])+$/);
  expect([...ledger.filesHolding(vendorKey), ...ledger.filesHolding(ledger.token)]).toEqual([]);
});

test("erasing an action names the others that it touched, is logged, and breaks no proof", async () => {
  const first = await talk("erasing", "the customer's address");
  const second = await talk("erasing", "the customer's address", "and then");
  const apart = await talk("apart", "the customer's address");
  const outcome = { parts: 3, actions: 1, touched: [second.action_id] };
  expect(await ledger.json("vault", "erase", "--action", first.action_id, "--dry-run")).toMatchObject(outcome);
  expect(await ledger.ok("vault", "erase", "--action", first.action_id)).toContain(second.action_id);

  expect(await Promise.all([first, second, apart].map(statesOf))).toEqual([
    ["erased", "erased"],
    ["erased", "present"],
    ["present", "present"],
  ]);
  const [record] = await ledger.settled("SELECT body FROM records WHERE type = 'vault_erasure'");
  expect(JSON.parse(record.body)).toEqual({
    selector: { actionId: first.action_id },
    touched: [second.action_id],
    parts: 3,
    cause: "request",
    at: expect.any(Number),
  });
  expect(await ledger.json("verify", "--session", "erasing")).toMatchObject({ verdict: "verified" });
  expect(await statesOf(await talk("erasing", "the customer's address", "again"))).toEqual(["present", "present"]);
});

test("erasing a wrapped run takes its output and its client's session, by either id", async () => {
  const script = `console.log("said aloud");
    const headers = { authorization: "Bearer " + process.env.LEDGER_LEASE, "session-id": "the-client" };
    await fetch(process.env.OPENAI_BASE_URL + "/responses", { method: "POST", headers, body: '{"model":"m"}' });`;
  await ledger.ok(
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
  );
  const call = await ledger.lastCall();
  const { sessions } = await ledger.json("vault", "erase", "--session", "the-client", "--dry-run");
  const erased = await ledger.json("vault", "erase", "--session", sessions[1]);
  expect(erased).toMatchObject({ actions: 2, sessions: sessions.toReversed() });
  const states = await Promise.all([call, { action_id: call.parent_action_id }].map(statesOf));
  expect(new Set(states.flat())).toEqual(new Set(["erased"]));
});

test("content that is changed, or removed with no erasure, fails closed", async () => {
  const call = await talk("damaged", "hello");
  const folder = folderOf(locateHome(ledger.home), { actionId: "", sessionId: call.session_id });
  const pack = join(folder, readdirSync(folder)[0] ?? "");
  const bytes = readFileSync(pack);
  bytes.writeUInt8(bytes.readUInt8(bytes.length - 1) ^ 1, bytes.length - 1);
  writeFileSync(pack, bytes);
  const changed = await ledger.run(["vault", "show", "--action", call.action_id]);
  expect(changed).toMatchObject({ code: 1, stdout: expect.stringMatching(/response .*TAMPERED/) });
  rmSync(pack);
  expect(await show(call)).toMatchObject({ verdict: "fail_closed", content: [{ state: "missing" }, {}] });
});

test.for([
  [["erase"], 2],
  [["erase", "--before", "last tuesday"], 2],
  [["erase", "--before", "6m"], 2],
  [["erase", "--action", "no-such-action"], 1],
  [["show", "--action", "no-such-action"], 1],
  [["lock"], 1],
] as const)("vault %j is refused with a remedy", async ([args, code]) => {
  const refusal = { code, stderr: expect.stringMatching(/^(usage|not_found): /) };
  expect(await ledger.run(["vault", ...args])).toMatchObject(refusal);
});

test("with a passphrase, capture goes on while the vault is locked, and only reading needs unlocking", async () => {
  const env = { LEDGER_VAULT_PASSPHRASE: "open sesame" };
  const earlier = await talk("locked", "before");
  expect((await ledger.run(["vault", "init"], { env })).code).toBe(0);
  const call = await talk("locked later", "while locked");
  expect(await show(call)).toMatchObject({ error: { code: "vault_locked" } });
  expect((await ledger.run(["vault", "unlock"], { env: { LEDGER_VAULT_PASSPHRASE: "wrong" } })).code).toBe(1);
  expect((await ledger.run(["vault", "unlock"], { env })).code).toBe(0);
  expect((await Promise.all([earlier, call].map(statesOf))).flat()).toEqual(Array(4).fill("present"));
  await ledger.ok("vault", "lock");
  expect(await ledger.json("vault", "status")).toMatchObject({ passphrase: true, locked: true });

  await ledger.ok("vault", "erase", "--before", new Date().toISOString());
  expect(await ledger.json("vault", "status")).toMatchObject({ parts: 0 });
  expect([await statesOf(call), ledger.filesHolding("open sesame")]).toEqual([["erased", "erased"], []]);
  expect(await ledger.json("verify", "--all")).toMatchObject({ verdict: "verified" });
});

test("the configuration can set a retention period, turn capture off, and name a proxy", async () => {
  const tunnels: unknown[] = [];
  const proxy = createServer().on("connect", (request, client) => {
    tunnels.push(request.url);
    const upstream = connect(Number(new URL(vendors.url).port), "127.0.0.1").on("error", () => {});
    client.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(upstream).pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());

  const old = await talk("old", "soon gone");
  const settings = `  fsync: true\n  proxy: http://127.0.0.1:${(proxy.address() as any).port}`;
  await (await ledger.down()).start(vendors, settings, "vault: { capture: false, keepDays: 0.000001 }");
  const call = await talk("off", "never kept");
  expect([call.input_tokens, tunnels]).toEqual([10, [new URL(vendors.url).host]]);
  expect(await show(call)).toMatchObject({ error: { code: "not_found" } });
  expect(await waitFor(async () => (await statesOf(old)).join() === "erased,erased", 20_000)).toBe(true);
});
