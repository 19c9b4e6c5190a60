import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import * as harness from "../adapters/intents/harness/index.js";
import { type Intents, openIntents } from "../adapters/intents/index.js";
import { locateHome } from "../infra/home.js";
import { waitFor } from "../infra/wait.js";
import { openEvidence } from "../ledger/evidence.js";
import { ada, assign, classify, complete, create, generate, greeting, vendorOf } from "./support/intents.js";
import { cliPath, run, TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

let serial = 0;
const actor = "triage";
const grants = [{ actors: [actor, "second"], capabilities: ["*"] }];
const evidence = () => openEvidence(locateHome(ledger.home));

/** A credential reference whose secret is in the environment of this process and its children. */
function secret(value: string): string {
  const name = `INTENTS_TEST_${serial++}`;
  process.env[name] = value;
  return `\${${name}}`;
}

/** JSON is YAML. */
function configOf(config: object): string {
  const path = ledger.path(`intents-${serial++}.yaml`);
  writeFileSync(path, JSON.stringify({ grants, ...config }));
  return path;
}

async function open(config: object): Promise<Intents> {
  const intents = await openIntents({ home: ledger.home, config: configOf(config) });
  onTestFinished(() => intents.close());
  return intents;
}

const settings = {
  github: [harness.simulatedGitHub, { repository: "acme/app", users: { [ada]: "ada" } }],
  gitlab: [harness.simulatedGitLab, { repository: "acme/app", users: { [ada]: 7 } }],
  openai: [harness.simulatedOpenAi, { model: "small" }],
  anthropic: [harness.simulatedAnthropic, { model: "small" }],
} as const;

async function simulate(type: keyof typeof settings, start: typeof vendorOf = vendorOf) {
  const vendor = await start(settings[type][0]());
  return { vendor, entry: { type, url: vendor.url, credential: secret(vendor.token), ...settings[type][1] } };
}

function start(...args: string[]) {
  return spawn(process.execPath, [cliPath, ...args], { env: { ...process.env, ...ledger.env }, stdio: "pipe" });
}

const runArgs = (config: string, key: string, input = '{"title":"A private title"}') => [
  ...["intents", "run", "work.create", "--config", config],
  ...["--agent", actor, "--key", key, "--input", input],
];

/** The calling code, which is the same whatever is configured. */
async function work(intents: Intents): Promise<void> {
  const { output, error }: any = await intents.execute({ actor, ...create() });
  expect(error).toBeUndefined();
  const { ref } = output.work;
  expect(await intents.execute({ actor, ...assign(ref) })).toMatchObject({ output: { work: { ref }, assignee: ada } });
  expect(await intents.execute({ actor, ...complete(ref) })).toMatchObject({
    status: "completed",
    output: { work: { ref } },
  });
}

async function reason(intents: Intents): Promise<void> {
  const written = await intents.execute({ actor, ...generate({ output_schema: greeting }) });
  expect(written).toMatchObject({ output: { content: { greeting: "A simulated answer." } } });
  expect(await intents.execute({ actor, ...classify() })).toMatchObject({ output: { labels: [{ id: "bug" }] } });
}

test("when the vendor acts, the reply is lost and the caller is killed, reconciling leaves one issue, verified", async () => {
  const { vendor, entry } = await simulate("github");
  const config = configOf({ providers: [entry] });
  vendor.inject("hang");
  const caller = start(...runArgs(config, "a private key"));
  expect(await waitFor(() => vendor.effects === 1, 60_000)).toBe(true);
  caller.kill("SIGKILL");
  await once(caller, "exit");

  const { actionId } = [...evidence().log.entries()].find(({ event }) => event.kind === "intent")!.event;
  expect(await ledger.json("verify", "--action", actionId!)).toMatchObject({
    verdict: "partial",
    reasons: ["outcome_pending"],
  });
  const proof = { type: "state_observation", resource: "resource://github/acme/app/issues/2" };
  expect(await ledger.json("intents", "reconcile", "--config", config)).toMatchObject([{ actionId, evidence: proof }]);
  expect(await ledger.json("verify", "--action", actionId!)).toMatchObject({ verdict: "verified", state: "completed" });

  expect(await ledger.ok(...runArgs(config, "a private key"))).toContain(`${proof.resource}  (from an earlier call)`);
  expect(await ledger.ok("intents", "reconcile", "--config", config)).toBe("No intent is unsettled.");
  expect(vendor.effects).toBe(1);
  const log = Buffer.concat([...evidence().log.entries()].map(({ bytes }) => bytes)).toString();
  for (const hidden of [vendor.token, "private"]) expect(log).not.toContain(hidden);
});

test("one key has one effect among callers that race, and the race leaves no mark", async () => {
  const { vendor, entry } = await simulate("github");
  const config = configOf({ providers: [entry] });
  const intents = await open({ providers: [entry] });
  const processes = await Promise.all([1, 2].map(() => ledger.json(...runArgs(config, "processes"))));
  const calls = await Promise.all(
    Array.from({ length: 12 }, () => intents.execute({ actor, idempotencyKey: "calls", ...create() })),
  );
  for (const results of [processes, calls]) {
    expect(results.filter(({ repeated }) => !repeated)).toHaveLength(1);
    for (const { output } of results) expect(output.work).toEqual(results[0].output.work);
    expect(
      evidence()
        .find.action(results[0].actionId)
        .map(({ event }) => event.phase),
    ).toEqual(["requested", "completed"]);
  }
  expect(vendor.effects).toBe(2);
});

test("exit codes keep unknown, refused and bad usage apart", async () => {
  const { vendor, entry } = await simulate("github");
  const config = configOf({ providers: [entry] });
  vendor.inject("cut");
  const lost = await ledger.run(runArgs(config, "lost"));
  const actionId = /int_\w+/.exec(lost.stdout)![0];
  vendor.inject({ status: 500 }, { on: "read" });
  const reconcile = ["intents", "reconcile", "--config", config, "--action", actionId];
  const codes = [lost.code, (await ledger.run(reconcile)).code];
  for (const input of ["{}", "[]"]) codes.push((await ledger.run(runArgs(config, "bad", input))).code);
  expect([...codes, (await ledger.run(reconcile)).code, vendor.effects]).toEqual([3, 3, 1, 2, 0, 1]);
});

test("what an agent itself reports about an intent does not free its key", async () => {
  const { vendor, entry } = await simulate("github");
  const intents = await open({ providers: [entry] });
  const intent = { actor, idempotencyKey: "claimed", ...create() };
  vendor.inject("cut");
  const { actionId } = await intents.execute(intent);
  const events = [{ id: "a-claim", kind: "intent", phase: "failed", actionId }];
  const { body } = await ledger.call("/api/v1/events", await ledger.lease(actor, "events:write"), { events });
  expect(body.results).toMatchObject([{ status: 201 }]);
  expect([(await intents.execute(intent)).status, vendor.effects]).toEqual(["completed", 1]);
});

test("a frozen agent is denied, intents and adapters alike, until the freeze is lifted", async () => {
  const [github, model] = [await simulate("github"), await simulate("openai")];
  const intents = await open({ providers: [github.entry], adapters: { small: model.entry }, allow: ["small"] });
  const intent = { actor: "second", idempotencyKey: "frozen", ...create() };
  await ledger.ok("freeze", "--agent", "second");
  const { actionId, error } = await intents.execute(intent);
  await expect(intents.adapters.call("small", "complete", "Hi", { actor: "second" })).rejects.toMatchObject({
    code: "frozen",
  });
  expect([error?.code, github.vendor.requests, model.vendor.requests]).toEqual(["frozen", [], []]);
  expect(await ledger.json("verify", "--action", actionId!)).toMatchObject({ verdict: "verified", state: "denied" });
  await ledger.ok("unfreeze", "--agent", "second");
  expect((await intents.execute(intent)).status).toBe("completed");
});

test("nothing is sent while the ledger is down", async () => {
  const { vendor, entry } = await simulate("github");
  const intents = await openIntents({ home: ledger.path("stopped"), config: configOf({ providers: [entry] }) });
  expect(await intents.execute({ actor, ...create() })).toMatchObject({
    status: "denied",
    error: { code: "ledger_unavailable" },
  });
  expect(vendor.requests).toEqual([]);
});

test.each([
  ["github", "openai"],
  ["gitlab", "anthropic"],
] as const)("the same calling code runs on %s and %s", async (...types) => {
  const [tracker, model] = [await simulate(types[0]), await simulate(types[1])];
  const intents = await open({ providers: [tracker.entry, model.entry] });
  await work(intents);
  await reason(intents);
  expect([tracker.vendor.effects, model.vendor.effects]).toEqual([3, 2]);
});

test("a provider from the user's own module is listed beside one that does not answer", async () => {
  const library = JSON.stringify(join(root, "dist/adapters/intents/index.js"));
  writeFileSync(
    ledger.path("own.mjs"),
    `import { capabilities, defineProvider, implement } from ${library};
    const handler = implement(capabilities["reasoning.generate"], { execute() {} });
    export default ({ id }) => defineProvider({ id, implements: [handler], async health() {} });`,
  );
  const { entry } = await simulate("github");
  const providers = [
    { type: "module", path: "own.mjs", settings: { id: "echo" } },
    { ...entry, credential: secret("stale-token") },
  ];
  const { code, stdout } = await ledger.run(["intents", "list", "--config", configOf({ providers })]);
  expect(stdout).toMatch(/echo +reasoning.generate +ok\ngithub .* GitHub answered 401/);
  expect(code).toBe(1);
});

test("the example makes one issue", async () => {
  const { stdout, stderr } = await run(process.execPath, [join(root, "examples/intents.mjs")], { env: ledger.env });
  expect(stdout + stderr).toMatch(/unknown.*\n.*completed.*\n.*completed.*\nIssues made: 1\./);
});

describe("a served runtime", () => {
  let github: harness.SimulatedVendor;
  let url = "";
  let lease = "";
  let config = "";

  beforeAll(async () => {
    const [tracker, model] = [
      await simulate("github", harness.simulateVendor),
      await simulate("openai", harness.simulateVendor),
    ];
    github = tracker.vendor;
    config = configOf({ providers: [tracker.entry, model.entry], delegates: { front: [actor] } });
    const server = start("intents", "serve", "--config", config, "--port", "0", "--json");
    url = JSON.parse(`${await once(server.stdout, "data")}`).url;
    lease = await ledger.lease(actor, "intents:run");
    return async () => {
      server.kill();
      await Promise.all([once(server, "exit"), github.close(), model.vendor.close()]);
    };
  });

  const remotes = {
    "http/0.1": () => ({ type: "http", url, credential: secret(lease) }),
    "MCP on HTTP": () => ({ type: "mcp", url: `${url}/mcp`, credential: secret(lease) }),
    "MCP on stdio": () => ({
      type: "mcp",
      command: [
        process.execPath,
        cliPath,
        "--home",
        ledger.home,
        "intents",
        "serve",
        "--mcp",
        "--agent",
        actor,
        "--config",
        config,
      ],
      env: Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("INTENTS_TEST_"))),
    }),
  };

  test.each(Object.entries(remotes))(
    "the same calling code runs over %s, and a lost reply is reconciled",
    async (key, entry) => {
      const intents = await open({ providers: [entry()] });
      await work(intents);
      await reason(intents);
      const before = github.effects;
      github.inject("cut");
      const { status, actionId } = await intents.execute({ actor, idempotencyKey: key, ...create() });
      expect(status).toBe("unknown");
      expect(await intents.reconcile({ actionId })).toMatchObject([
        { status: "completed", evidence: { type: "state_observation" } },
      ]);
      expect(github.effects).toBe(before + 1);
      const refused = await intents.execute({ actor, ...create({ assignee: "identity://user/bob" }) });
      expect(refused).toMatchObject({ status: "failed", error: { code: "invalid_request" } });
    },
  );

  const invocation = (more: object = {}) => ({
    ...{ protocol: "runtime/0.1", invocation_id: `inv_${serial++}`, execution_id: "exec_1", request_id: "req_1" },
    ...{ capability: { id: "work.create", version: "0.1.0" }, traits: [], input: { title: "Hi" } },
    ...{ deadline: new Date(Date.now() + 60_000).toISOString(), actor: { ref: `identity://agent/${actor}` } },
    ...{ evidence: { require: ["execution"] }, ...more },
  });

  async function ask(path: string, body?: unknown, token = lease, version = "runtime/0.1") {
    const headers = { authorization: `Bearer ${token}`, "runtime-protocol": version };
    const sent =
      body === undefined ? {} : { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) };
    const response = await fetch(url + path, { headers, ...sent });
    expect(response.headers.get("runtime-protocol")).toBe("runtime/0.1");
    return [response.status, await response.json()] as [number, any];
  }

  test("failed and unknown results are 200, and an invocation that is sent twice acts once", async () => {
    const [before, twice] = [github.effects, invocation()];
    github.inject({ status: 422 });
    expect(await ask("/invocations", invocation())).toMatchObject([
      200,
      { status: "failed", error: { code: "execution_failed" } },
    ]);
    github.inject("garble");
    expect(await ask("/invocations", twice)).toMatchObject([200, { status: "unknown" }]);
    const done = [
      200,
      { status: "completed", invocation_id: twice.invocation_id, evidence: [{ claims: ["execution"] }] },
    ];
    expect(await ask(`/invocations/${twice.invocation_id}/reconcile`, twice)).toMatchObject(done);
    expect(await ask("/invocations", twice)).toMatchObject(done);
    expect(await ask("/health")).toMatchObject([200, { status: "ok" }]);
    expect(github.effects).toBe(before + 1);
  });

  test("an invocation that never came is inconclusive, and then finally failed, and is not run if it comes late", async () => {
    const [recent, old] = [invocation(), invocation({ deadline: "2020-01-01T00:00:00Z" })];
    const before = github.effects;
    expect(await ask(`/invocations/${recent.invocation_id}/reconcile`, recent)).toMatchObject([
      200,
      { status: "inconclusive" },
    ]);
    expect(await ask(`/invocations/${old.invocation_id}/reconcile`, old)).toMatchObject([
      200,
      { status: "failed", final: true },
    ]);
    expect(await ask("/invocations", old)).toMatchObject([200, { status: "failed", error: { code: "timeout" } }]);
    expect(github.effects).toBe(before);
  });

  test("a request needs a lease for its actor, this version and a valid body", async () => {
    const before = github.effects;
    const [writer, front] = await Promise.all([
      ledger.lease(actor, "events:write"),
      ledger.lease("front", "intents:run"),
    ]);
    const answers = await Promise.all([
      ...["/health", "/.well-known/runtime-provider", "/mcp"].map((path) => ask(path, undefined, "")),
      ask("/invocations", invocation(), writer),
      ask("/invocations", invocation({ actor: { ref: "identity://agent/second" } }), front),
      ask("/invocations", invocation(), lease, "runtime/0.2"),
      ask("/invocations", "{"),
      ask("/invocations", invocation({ deadline: "soon" })),
    ]);
    expect(answers.map(([status, { error }]) => `${status} ${error.code}`)).toEqual([
      ...Array(3).fill("401 authority_denied"),
      ...Array(2).fill("403 authority_denied"),
      "400 unsupported_version",
      ...Array(2).fill("400 invalid_request"),
    ]);
    expect(github.effects).toBe(before);
    expect(await ask("/invocations", invocation(), front)).toMatchObject([200, { status: "completed" }]);
  });

  test("an MCP host sees a tool for each capability, and cannot choose its actor", async () => {
    const client = new Client({ name: "host", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${lease}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
    onTestFinished(() => client.close());
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name).join(" ")).toBe(
      "work__create work__assign work__complete reasoning__generate reasoning__classify runtime__reconcile",
    );
    expect(tools[0]!.inputSchema.properties).toMatchObject({
      input: { required: ["title"], additionalProperties: false },
    });
    const result = await client.callTool({
      name: "work__create",
      arguments: { actor: "second", input: { title: "Hi" } },
    });
    expect(result).toMatchObject({ isError: true, structuredContent: { status: "rejected" } });
  });

  test("an MCP server on HTTP gives its tools to an adapter", async () => {
    const remote = remotes["MCP on HTTP"]();
    const { adapters } = await open({
      adapters: { good: remote, bad: { ...remote, credential: secret("evl_stale") } },
      allow: "*",
    });
    expect([await adapters.get("good")!.validate(), await adapters.get("bad")!.validate()]).toEqual([true, false]);
    const result = await adapters.call("good", "work__create", { input: { title: "Hi" } }, { actor });
    expect(result).toMatchObject({ structuredContent: { status: "completed" } });
  });
});

describe("the adapter registry", () => {
  /** What the registry has logged for an agent. */
  const logged = (agent: string) =>
    [...evidence().log.entries()]
      .filter((entry) => entry.agent === agent)
      .map(({ event }) => `${event.kind} ${event.name} ${event.phase}`);

  test("call enforces the allowlist and records evidence, and get does neither", async () => {
    const { vendor, entry } = await simulate("anthropic");
    const { adapters } = await open({ adapters: { small: entry, barred: entry }, allow: ["small"] });
    expect((await adapters.call("small", "complete", "Hi", { actor: "writer" })).content).toBe("A simulated answer.");
    await expect(adapters.call("barred", "complete", "Hi", { actor: "writer" })).rejects.toMatchObject({
      code: "authority_denied",
    });
    await (adapters.get("barred") as any).complete("Hi");
    expect([adapters.get("absent"), vendor.effects]).toEqual([undefined, 2]);
    expect(logged("writer")).toEqual(
      ["requested", "completed", "requested", "denied"].map((phase) => `llm small ${phase}`),
    );
    const calls = await ledger.sql("SELECT input_tokens FROM llm_calls WHERE agent = 'writer' AND state = 'completed'");
    expect(calls).toEqual([{ input_tokens: 12 }]);
  });

  test("the tools of a real MCP server on stdio are discovered and called, and allowed one by one", async () => {
    const command = [
      process.execPath,
      join(root, "node_modules/@modelcontextprotocol/server-everything/dist/index.js"),
      "stdio",
    ];
    const absent = { type: "mcp", command: [ledger.path("absent")] };
    const { adapters } = await open({ adapters: { all: { type: "mcp", command }, absent }, allow: ["all/echo"] });
    const caller = { actor: "tooler" };
    expect(await (adapters.get("all") as any).list()).toContainEqual(expect.objectContaining({ name: "echo" }));
    expect(await adapters.call("all", "echo", { message: "Hi" }, caller)).toMatchObject({
      content: [{ text: "Echo: Hi" }],
    });
    await expect(adapters.call("all", "echo", {}, caller)).rejects.toMatchObject({ code: "execution_failed" });
    await expect(adapters.call("all", "get-sum", {}, caller)).rejects.toMatchObject({ code: "authority_denied" });
    const outcomes = logged("tooler").filter((line) => !line.endsWith("requested"));
    expect(outcomes).toEqual(["tool echo completed", "tool echo failed", "tool get-sum denied"]);
    expect(await adapters.get("absent")!.validate()).toBe(false);
  });

  test("OpenClaw's tools go through /tools/invoke, and one that is cut off is unknown", async () => {
    const vendor = await vendorOf({
      answer: ({ path, body }) =>
        path === "/tools/invoke" && body.tool === "sessions_list"
          ? { body: { ok: true, result: body.args } }
          : { status: 404 },
    });
    const claw = { type: "openclaw", url: vendor.url, credential: secret(vendor.token) };
    const { adapters } = await open({
      adapters: { claw, stale: { ...claw, credential: secret("stale") } },
      allow: ["claw"],
    });
    expect([await adapters.get("claw")!.validate(), await adapters.get("stale")!.validate(), vendor.effects]).toEqual([
      true,
      false,
      0,
    ]);
    const call = () => adapters.call("claw", "sessions_list", { limit: 1 }, { actor: "clawed" });
    expect(await call()).toEqual({ limit: 1 });
    expect(vendor.requests.at(-1)!.body.idempotencyKey).toMatch(/^call_/);
    vendor.inject("cut");
    await expect(call()).rejects.toThrow(/reply was lost/);
    expect(logged("clawed").at(-1)).toBe("tool sessions_list unknown");
  });
});
