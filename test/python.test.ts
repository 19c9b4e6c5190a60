import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, type TestContext, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { digestValue } from "../ledger/digests.js";
import { loadKeyring } from "../ledger/keys/keyring.js";
import { canonicalJson } from "../proto/canonical-json.js";
import { run, TestLedger } from "./support/ledger.js";
import { needProgram, root } from "./support/outside.js";
import { eventsOf, textUnder } from "./support/sdk.js";
import { startVendors, type Vendors } from "./support/vendors.js";

const ledger = new TestLedger();
const shipped = join(root, "dist/adapters/python");
let vendors: Vendors;
beforeAll(async () => {
  vendors = await startVendors();
  ledger.configure(`gateway:\n  openai:\n    upstream: ${vendors.url}\n`);
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

/** Runs a script that must succeed. `-S` leaves it only the standard library. */
async function python(context: TestContext, source: string, env: Record<string, string> = {}, input = "") {
  const indent = /^\n( *)/.exec(source)?.[1] ?? "";
  const script = `from evidence_ledger import *\n${source.replaceAll(`\n${indent}`, "\n")}`;
  const options = { cwd: ledger.folder, env: { ...ledger.env, PYTHONPATH: shipped, ...env }, input };
  const result = await run(needProgram(context, "python3"), ["-S", "-B", "-c", script], options);
  expect(result.code, result.stderr).toBe(0);
  return result;
}
const steps = (agent: string) =>
  eventsOf(ledger, agent).map(({ name, phase, cause }) => [name, phase, cause].join(" ").trim());
const record = (agent: string, name: string) => `
with Client("${agent}", session="chat 7").action("${name}", "SECRET") as action:
    action.output = "SECRET"
`;

test("with no ledger yet, events wait on disk without their content, and memory stays bounded", async (context) => {
  const { stdout, stderr } = await python(
    context,
    `${record("early", "first")}
import tracemalloc
tracemalloc.start()
for count in range(150):
    Client("early").note("big", input=str(count) * 1_000_000)
print(action.receipts[0].result().state, tracemalloc.get_traced_memory()[1] < 64 << 20)`,
  );
  expect([stdout, stderr]).toEqual(["spooled True\n", ""]);
  expect(textUnder(join(ledger.home, "spool"))).not.toContain("SECRET");
  await ledger.up();
  expect(steps("early")).toEqual(["first requested", "first completed", ...Array(150).fill("big note")]);
  expect(eventsOf(ledger, "early")[0]).toMatchObject({ late: true, sessionId: expect.stringMatching(/^ses_/) });
});

test.for(["home", "http"])("an action over %s verifies, with the Node SDK's digests", async (agent, context) => {
  const env = agent === "http" && {
    LEDGER_URL: ledger.urls.bridge,
    LEDGER_LEASE: await ledger.lease(agent, "events:write"),
  };
  const { stdout } = await python(
    context,
    `
    client = Client("home", session="chat 7")
    with client.action("ask", {"é": 1.0, "a": [None, 1e-7]}, kind="llm", call_id="c1") as action:
        action.complete("text", llm={"input_tokens": 3})
    print(action.id, client.flush(60))`,
    env || {},
  );
  const [request, outcome] = eventsOf(ledger, agent);
  expect(stdout).toBe(`${request?.actionId} True\n`);
  const key = loadKeyring(locateHome(ledger.home)).digestKey(agent);
  expect(request?.inputDigest).toBe(digestValue(key, request ?? {}, { a: [null, 1e-7], é: 1 }).digest);
  expect(outcome).toMatchObject({ llm: { inputTokens: 3 }, sessionId: eventsOf(ledger, "early")[0]?.sessionId });
  expect(await ledger.json("verify", "--action", request?.actionId ?? "")).toMatchObject({ verdict: "verified" });
});

test("its canonical JSON is the ledger's", async (context) => {
  const values = [
    ...fc.sample(fc.jsonValue({ stringUnit: "binary" }), { seed: 6, numRuns: 500 }),
    "\ud800",
    1e21,
    1e-6,
  ];
  const source = `
    import json, sys
    from evidence_ledger._content import content_json
    for value in json.loads(sys.stdin.buffer.read(), parse_int=float):
        sys.stdout.buffer.write(content_json(value) + b"\\n")`;
  const { stdout } = await python(context, source, {}, JSON.stringify(values));
  expect(stdout.split("\n").slice(0, -1)).toEqual(values.map((value) => canonicalJson(value)));
});

test("an error passes through unchanged, odd values are recorded, and parallel tasks keep their parents", async (context) => {
  await python(
    context,
    `
    import asyncio
    client, error, circular = Client("tasks"), KeyError("secret"), []
    class Hostile:
        def __repr__(self): raise RuntimeError()
    circular.extend([circular, b"bytes", {1, 2}, object(), float("nan")])
    async def call(name, seconds, value):
        async with client.action(name, value):
            await asyncio.sleep(seconds)
            with client.action("inner"):
                if seconds: raise error
    async def main():
        return await asyncio.gather(call("slow", 0.05, circular), call("quick", 0, Hostile()), return_exceptions=True)
    assert asyncio.run(main())[0] is error
    assert client.note("bad", llm=object()).result().code == "event_invalid"
    assert log_trace(None).result().state == "refused"
    assert flush(60)`,
  );
  const [slow, quick, quickInner, , , slowInner] = eventsOf(ledger, "tasks");
  expect([slowInner?.parentActionId, quickInner?.parentActionId]).toEqual([slow?.actionId, quick?.actionId]);
  expect([slow?.inputDigest, quick?.inputDigest]).not.toContain(undefined);
  expect(steps("tasks").slice(-2)).toEqual(["inner failed key_error", "slow failed key_error"]);
});

test("an event that the ledger cannot take is refused alone, and a request that is yet to be sent is unknown", async (context) => {
  const { stdout } = await python(
    context,
    `
    import contextlib
    client, deep = Client("bounds"), []
    for _ in range(70): deep = (deep,)
    client.note("first")
    bad = [client.note("bad", **one) for one in ({"llm": {"model": "x" * 5_000_000}}, {"llm": deep}, {"result": "SECRET"})]
    client.note("😀" * 600)
    wrap_fetch(lambda url: contextlib.nullcontext(), {"agent_id": "bounds"})("https://lazy.invalid/")
    print([receipt.result().code for receipt in bad], flush(60))`,
  );
  expect(stdout).toBe("['too_large', 'event_invalid', 'event_invalid'] True\n");
  expect(steps("bounds")).toEqual([
    "first note",
    `${"😀".repeat(512)} note`,
    "GET lazy.invalid requested",
    "GET lazy.invalid unknown reply_not_seen",
  ]);
});

test("log_trace needs no flush, in threads, forked children and exit handlers alike", async (context) => {
  await python(
    context,
    `
    import atexit, multiprocessing, threading
    def call(tool):
        log_trace({"agent_id": "traced", "type": "tool_call", "data": {"tool": tool}})
        log_trace({"agent_id": "traced", "type": "tool_result", "data": {"tool": tool}})
    atexit.register(call, "exit")
    call("main")
    multiprocessing.get_context("fork").Process(target=call, args=["child"]).start()
    threading.Thread(target=call, args=["thread"]).start()`,
  );
  const expected = ["child", "exit", "main", "thread"].flatMap((name) => [`${name} completed`, `${name} requested`]);
  await expect.poll(() => steps("traced").sort(), { timeout: 30_000 }).toEqual(expected);
});

test("a remote producer keeps what a lease was refused for, and a later lease sends it first", async (context) => {
  const remote = { LEDGER_HOME: ledger.path("far"), LEDGER_URL: ledger.urls.bridge };
  const refused = await python(context, record("far", "first"), { ...remote, LEDGER_LEASE: "evl_unknown" });
  expect(refused.stderr).toContain("lease_unknown");
  const LEDGER_LEASE = await ledger.lease("far", "events:write");
  await python(context, `${record("far", "second")}\nassert flush(60)`, { ...remote, LEDGER_LEASE });
  expect(steps("far")).toEqual(["first requested", "first completed", "second requested", "second completed"]);
});

test("wrap_fetch sends model calls through the gateway in each calling style, and reports other requests", async (context) => {
  await python(
    context,
    `
    import asyncio, json
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen
    options = {"agent_id": "fetcher", "gateway_base_url": "${ledger.urls.gateway}/openai", "force_base_url": True}
    url, body = "${vendors.url}/v1/chat/completions", json.dumps({"model": "gpt-4o", "messages": []}).encode()
    def post(url, data, headers): return urlopen(Request(url, data, headers))
    async def fetch(url, init): return post(url, init["body"], init["headers"])
    for reply in (
        wrap_fetch(urlopen, options)(url, body),
        wrap_fetch(urlopen, options)(Request(url, body)),
        wrap_fetch(post, options)(url, data=body),
        asyncio.run(wrap_fetch(fetch, options)(url, {"method": "POST", "body": body})),
    ):
        with reply: assert b"MOCK_DONE" in reply.read()
    try: wrap_fetch(urlopen, options)("${vendors.url}/private")
    except HTTPError as error: error.close()
    assert flush(60)`,
  );
  const outcomes = () => eventsOf(ledger, "fetcher").filter(({ phase }) => phase !== "requested");
  await expect
    .poll(
      () =>
        outcomes()
          .map(({ kind, phase, trust }) => `${kind} ${phase} ${trust}`)
          .sort(),
      { timeout: 30_000 },
    )
    .toEqual([...Array(4).fill("llm completed observed"), "network failed self_reported"]);
});

test("the CrewAI hook pairs a stand-in bus's events, even when an end overtakes its start", async (context) => {
  await python(
    context,
    `
    import sys, types
    handlers = {}
    bus = types.SimpleNamespace(on=lambda kind: lambda handler: handlers.update({kind: handler}))
    kinds = {f"ToolUsage{kind}Event": kind for kind in ("Started", "Finished", "Error")}
    sys.modules["crewai"] = sys.modules["crewai.events"] = types.SimpleNamespace(crewai_event_bus=bus, **kinds)
    from evidence_ledger.crewai import record_tools
    record_tools(Client("crew"))
    for kind, tool, args, time in [("Started", "a", '{"n":1}', 1), ("Started", "a", {"n": 2}, 2), ("Error", "a", {"n": 2}, 3),
                                   ("Finished", "a", {"n": 1}, 4), ("Finished", "b", {}, 6), ("Started", "b", {}, 5)]:
        handlers[kind](None, types.SimpleNamespace(agent_role="r", tool_name=tool, tool_args=args, timestamp=time))
    assert flush(60)`,
  );
  expect(steps("crew")).toEqual([
    "a requested",
    "a requested",
    "a failed error",
    "a completed",
    "b requested",
    "b completed",
  ]);
  const [first, second, failed, completed] = eventsOf(ledger, "crew").map(({ actionId }) => actionId);
  expect([failed, completed]).toEqual([second, first]);
});

test("pip installs it from the package's folder, with its types, at the package's version", async (context) => {
  const target = ledger.path("site");
  const pip = ["-m", "pip", "install", "--quiet", "--no-index", "--target", target, shipped];
  const installed = await run(needProgram(context, "python3"), pip);
  expect(installed.code, installed.stderr).toBe(0);
  const check = `
    import importlib.metadata, importlib.resources
    print(importlib.metadata.version("evidence-ledger"), (importlib.resources.files("evidence_ledger") / "py.typed").is_file())`;
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  expect((await python(context, check, { PYTHONPATH: target })).stdout).toBe(`${version} True\n`);
});

test("a full spool takes no more, and later notes how much was lost", async (context) => {
  const { stdout } = await python(
    context,
    `
    from pathlib import Path
    from evidence_ledger._spool import Spool
    first = Spool(Path("full")).add("owner", 1_000_000, b"{}")
    spool = Spool(Path("full"))
    for count in (2, 3):
        try:
            spool.add("owner", count, b"{}")
        except OSError as error:
            print(error.strerror)
    spool.remove(first)
    spool.close_overflow("owner")
    print([spool.read(name) for name, _ in spool.items()])`,
  );
  expect(stdout).toMatch(/^it is full\nit is full\n\[b'.*"spool_gap".*"5 events lost".*'\]\n$/);
});
