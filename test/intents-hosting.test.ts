import { once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import * as harness from "../adapters/intents/harness/index.js";
import { create } from "./support/intents.js";
import { actor, configOf, ledger, open, reason, secret, simulate, start, work } from "./support/intents-ledger.js";
import { cliPath } from "./support/ledger.js";

beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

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
    ...{
      protocol: "runtime/0.1",
      invocation_id: `inv_${crypto.randomUUID()}`,
      execution_id: "exec_1",
      request_id: "req_1",
    },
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
