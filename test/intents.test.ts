import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openIntents } from "../adapters/intents/index.js";
import { waitFor } from "../infra/wait.js";
import { create, vendorOf } from "./support/intents.js";
import {
  actor,
  configOf,
  evidence,
  ledger,
  open,
  reason,
  secret,
  simulate,
  start,
  work,
} from "./support/intents-ledger.js";
import { run } from "./support/ledger.js";
import { root } from "./support/outside.js";

beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

const runArgs = (config: string, key: string, input = '{"title":"A private // title"} // a comment') => [
  ...["intents", "run", "work.create", "--config", config],
  ...["--agent", actor, "--key", key, "--input", input],
];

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
