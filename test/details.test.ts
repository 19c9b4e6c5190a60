import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { run, TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";

const ledger = new TestLedger();
let installed: HookedProject;
beforeAll(async () => {
  await ledger.up();
  installed = await new HookedProject(ledger, "claude-code", "shop").install(["--content", "details"]);
});
afterAll(() => ledger.dispose());

const soon = (probe: () => unknown) => expect.poll(probe, { timeout: 30_000 });
const stepsOf = (story: any) => story.turns.flatMap((turn: any) => turn.steps);

/** A new session of the installed hook, with a transcript. No command in it is run. */
function session(name = "shop") {
  const project = new HookedProject(ledger, "claude-code", name);
  const transcript_path = ledger.path(`${project.session}.jsonl`);
  let lines = 0;
  const line = (type: string, message: object, more = {}) =>
    JSON.stringify({
      type,
      message,
      sessionId: project.session,
      uuid: `${project.session}-${++lines}`,
      cwd: project.root,
      timestamp: new Date().toISOString(),
      ...more,
    });
  const send = (event: string, payload: object = {}) => project.send(event, { transcript_path, ...payload });
  return {
    id: project.session,
    send,
    show: () => ledger.json("show", project.session),
    async ran(id: string, command: string, stdout = "") {
      await send("PreToolUse", bashCall(id, command));
      await send("PostToolUse", bashCall(id, command, { tool_response: { stdout } }));
    },
    write: (...texts: string[]) => fs.appendFileSync(transcript_path, texts.join("\n")),
    reply: (id: string, output_tokens: number, content: object[] = [], more = {}) =>
      line(
        "assistant",
        {
          id,
          model: "claude-sonnet-4-6",
          stop_reason: "end_turn",
          content,
          usage: { input_tokens: 1000, output_tokens },
        },
        more,
      ),
    result: (id: string) => line("user", { content: [{ type: "tool_result", tool_use_id: id, content: "" }] }),
  };
}

const bash = (id: string, command: string) => ({ type: "tool_use", id, name: "Bash", input: { command } });

test("details can be found by file, host and text, are nowhere in the clear, and go with an erasure", async () => {
  const canary = "canary-3f9a27";
  const [one, other] = [session(), session()];
  await one.send("UserPromptSubmit", { prompt: `Deploy ${canary}\u001b[2J with token=hunter22` });
  await one.ran("1", `cat config/${canary}.env`);
  await one.ran("2", `curl -d x https://api.${canary}.example.com/`);
  await one.ran("3", "git commit -m x", `[main 93c226f] Ship ${canary}`);
  await other.ran("1", "cat unrelated.txt");
  await soon(async () => (await ledger.json("search", canary.toUpperCase())).matches).toHaveLength(4);

  const summaries = async (...filter: string[]) =>
    (await ledger.json("actions", ...filter)).map(({ summary }: any) => summary);
  const [read, post] = [`cat config/${canary}.env`, `POST api.${canary}.example.com`];
  const filters = [
    ["--file", `${canary}.env`],
    ["--file", "*.env"],
    ["--file", "shop/config"],
    ["--file", "env"],
    ["--host", "example.com"],
    ["--host", "ample.com"],
  ];
  expect(await Promise.all(filters.map((filter) => summaries(...filter)))).toEqual([
    [read],
    [read],
    [read],
    [],
    [post],
    [],
  ]);
  const { sessionId } = await one.show();
  const told = await ledger.ok("show", sessionId.slice(0, 12));
  expect(told).toContain(`> Deploy ${canary}\\u001b[2J with token=[REDACTED]`);
  expect(told).toContain("git commit -m x, commit 93c226f");
  expect((await ledger.json("sessions", "--search", canary)).sessions).toMatchObject([{ sessionId, branch: null }]);

  const everything = `SELECT * FROM details FULL JOIN files USING (action_id) FULL JOIN hosts USING (action_id) FULL JOIN commits USING (action_id), prompts`;
  const reader = await ledger.lease("reader", "evidence:read");
  const statusOf = async (query: string) => (await ledger.call("/api/v1/sql", reader, { query })).status;
  const queries = [
    everything,
    "FROM vault_details.opened.parts",
    "SUMMARIZE prompts",
    "FROM files, (WITH files AS (SELECT 1) FROM files)",
    "WITH files AS (SELECT 1) FROM files, sessions",
  ];
  expect(await Promise.all(queries.map(statusOf))).toEqual([403, 403, 403, 400, 200]);
  expect((await ledger.json("sql", "--attest", "no.jsonl", "FROM files")).error.code).toBe("sql_unrepeatable");
  expect(filesHolding(ledger.home, canary)).toEqual([]);
  expect(await ledger.sql("SELECT current_setting('max_temp_directory_size') AS spill")).toEqual([
    { spill: "0 bytes" },
  ]);

  await ledger.ok("vault", "erase", "--action", (await ledger.json("actions", "--host", "example.com"))[0].actionId);
  expect(await ledger.sql("FROM hosts")).toEqual([]);
  await ledger.ok("vault", "erase", "--session", one.id);
  const answers = await Promise.all([
    one.show(),
    ledger.json("sessions"),
    ledger.json("actions"),
    ledger.sql("FROM vault_details.opened.parts, vault_details.opened.uses"),
  ]);
  expect(JSON.stringify(answers)).not.toContain(canary);
  expect(answers[0]).toMatchObject({
    verdict: "verified",
    limits: expect.arrayContaining([expect.stringContaining("4 steps or prompts were erased")]),
  });
  expect(stepsOf(answers[0])[0].summary).toBe("Bash (cat)");
  expect(await summaries("--file", "unrelated.txt")).toEqual(["cat unrelated.txt"]);
  expect((await ledger.json("verify", "--all", "--projections")).verdict).toBe("verified");
});

test("a transcript gives each reply once, the usage that only its totals have, and the calls that the hook missed", async () => {
  const one = session();
  await one.send("UserPromptSubmit", { prompt: "Go" });
  await one.ran("seen", "ls");
  one.write(
    one.reply("m1", 1, [bash("seen", "ls")]),
    one.reply("m1", 100, [bash("missed", "cat .env")]),
    one.result("seen"),
    one.result("missed"),
    "",
  );
  const last = one.reply("m2", 100);
  one.write(last.slice(0, 50));
  await one.send("Stop");
  await soon(async () => (await one.show()).usage.outputTokens).toBe(100);

  const modelUsage = {
    "claude-sonnet-4-6": { inputTokens: 2000, outputTokens: 200 },
    "claude-haiku-4-5": { inputTokens: 1000, outputTokens: 0 },
  };
  one.write(last.slice(50), JSON.stringify({ type: "cost-state", sessionId: one.id, modelUsage }), "");
  await one.send("SessionEnd");
  await soon(async () => (await one.show()).usage).toMatchObject({
    calls: 3,
    inputTokens: 3000,
    outputTokens: 200,
    costUsd: expect.closeTo(0.01, 9),
  });
  const story = await one.show();
  // The alert about the gap comes a few seconds later, so the story may have it or not.
  const steps = stepsOf(story).filter(({ type }: any) => type !== "alert");
  expect(steps).toMatchObject([{ type: "action" }, { type: "gap", summary: "cat .env", trust: "imported" }]);
  expect(story.limits.join()).not.toContain("transcript");
  expect(await ledger.json("verify", "--session", one.id)).toMatchObject({
    verdict: "partial",
    reasons: ["coverage_gap"],
  });
  expect(await ledger.sql(`SELECT verdict, gaps FROM sessions WHERE session_id = '${story.sessionId}'`)).toEqual([
    { verdict: "partial", gaps: 1 },
  ]);
  await expect
    .poll(() => ledger.alertRules(`session_id = '${story.sessionId}'`), { timeout: 30_000 })
    .toEqual(["coverage-gap"]);
});

test("a transcript that is missing, half-written or from a newer client costs only its own facts, and says so", async () => {
  const [missing, cut, newer] = [session(), session(), session()];
  cut.write(cut.reply("m1", 5), '{"type":"assis');
  newer.write('{"kind":"turn","tokens":5}', "");
  for (const one of [missing, cut, newer]) {
    await one.ran("1", "ls");
    await one.send("SessionEnd");
  }
  const facts = async (one: typeof cut) => {
    const { verdict, usage, limits } = await one.show();
    return [verdict, usage.calls, limits.find((limit: string) => limit.includes("transcript"))];
  };
  await soon(() => Promise.all([missing, cut, newer].map(facts))).toEqual([
    ["verified", 0, expect.stringContaining("could not be opened")],
    ["verified", 1, expect.stringContaining("could not be read")],
    ["verified", 0, expect.stringContaining("does not know")],
  ]);
});

test("warn mode blocks nothing and notes what the gate would have ruled, and control mode's denial is explained", async () => {
  for (const command of ["init", "seal"]) await ledger.ok("policy", command);
  const project = await new HookedProject(ledger, "claude-code", "gated").install(["--mode", "warn"]);
  const one = session("gated");
  expect(await one.send("PreToolUse", bashCall("1", "cat .env"))).toMatchObject({ code: 0, stdout: "" });
  await one.send("PostToolUse", bashCall("1", "cat .env"));
  await one.ran("2", "ls");
  await project.install(["--mode", "control", "--content", "details"]);
  await one.send("PreToolUse", bashCall("3", "cat .env"));
  const story = await one.show();
  expect(stepsOf(story).map(({ verdict, state, explanation }: any) => [verdict, state, explanation])).toEqual([
    [
      "verified",
      "completed",
      "In control mode the gate would have denied it, because it reads a file that the policy keeps secret.",
    ],
    ["verified", "completed", undefined],
    ["verified", "denied", "Denied because it reads a file that the policy keeps secret."],
  ]);
  expect(story).toMatchObject({ denials: 1, files: [] });
  expect(
    await ledger.sql(
      "SELECT count(*) AS n, count(*) FILTER (person_asked) AS asked FROM decisions JOIN actions USING (action_id)",
    ),
  ).toEqual([{ n: 1, asked: 0 }]);
});

test("either SDK can give details, through the home or with a lease", async () => {
  const lease = { LEDGER_URL: ledger.urls.bridge, LEDGER_LEASE: await ledger.lease("coded", "events:write") };
  const node = `
    const { createClient } = await import("evidence-ledger");
    const client = createClient({ agentId: "coded" });
    client.note({ details: { prompt: "Tidy up" } });
    client.record({ name: "shell", details: { command: "rm old.txt --token hunter22", cwd: "/shop" } }, () => {});`;
  const python = `
from evidence_ledger import Client
client = Client("coded")
client.note(None, details={"prompt": "Tidy up"})
with client.action("shell", details={"command": "rm old.txt --token hunter22", "cwd": "/shop"}): pass
assert client.flush()`;
  const programs = [
    [process.execPath, "--input-type=module", "-e", node],
    ["python3", "-B", "-c", python],
  ];
  const told = programs.flatMap(([program = "", ...args]) =>
    [{}, lease].map(async (way) => {
      const env = { ...ledger.env, ...way, LEDGER_SESSION: randomUUID(), PYTHONPATH: join(root, "adapters/python") };
      expect(await run(program, args, { cwd: root, env })).toMatchObject({ code: 0, stderr: "" });
      return ledger.json("show", env.LEDGER_SESSION);
    }),
  );
  for (const story of await Promise.all(told)) {
    const steps = [{ summary: "rm old.txt --token [REDACTED]", verdict: "verified" }];
    expect(story.turns).toMatchObject([{ prompt: { text: "Tidy up" }, steps }]);
    expect(story.files).toContainEqual({ path: "/shop/old.txt", access: "delete" });
  }
  const wrong = await ledger.call("/api/v1/details", lease.LEDGER_LEASE, { actionId: "a", details: { reads: "x" } });
  expect(wrong.body).toMatchObject({ code: "event_invalid", message: expect.stringContaining("details.reads") });
  expect(filesHolding(ledger.home, "hunter22")).toEqual([]);
});

test("with the ledger down, details and cost wait sealed; with the vault locked, the story says why there is no more", async () => {
  const canary = "canary-b81e55";
  const one = session();
  await ledger.down();
  await one.send("UserPromptSubmit", { prompt: canary });
  await one.ran("1", `touch ${canary}`);
  one.write(one.reply("m1", 5), "");
  await one.send("SessionEnd");
  await soon(() => fs.readdirSync(join(ledger.home, "spool")).filter((name) => name.endsWith(".spool"))).toHaveLength(
    4,
  );
  for (const text of [canary, one.id, installed.root]) expect(filesHolding(ledger.home, text)).toEqual([]);
  await ledger.up();
  expect(await one.show()).toMatchObject({
    turns: [{ prompt: { text: canary } }],
    files: [{ access: "write" }],
    usage: { calls: 1 },
  });
  expect((await ledger.json("search", canary)).matches).toHaveLength(2);

  const env = { LEDGER_VAULT_PASSPHRASE: "open sesame" };
  await ledger.run(["vault", "init"], { env });
  await ledger.ok("vault", "lock");
  const [story, search, { sessions }] = await Promise.all([
    one.show(),
    ledger.json("search", canary),
    ledger.json("sessions"),
  ]);
  expect([story.limits[0], search.error.code, sessions[0].firstPrompt]).toEqual([
    expect.stringContaining("vault is locked"),
    "vault_locked",
    null,
  ]);
  await ledger.run(["vault", "unlock"], { env });
  expect((await ledger.json("search", canary)).matches).toHaveLength(2);
});

test("details expire by themselves, and other content stays", async () => {
  const own = TestLedger.forTest().configure("vault:\n  detailsDays: 0.00002\n");
  const project = await new HookedProject(own, "claude-code", "keeper").install(["--content", "redacted"]);
  await project.send("PreToolUse", bashCall("1", "cat a.txt"));
  await soon(async () => stepsOf(await own.json("show", project.session))).toMatchObject([{ withheld: "erased" }]);
  expect(await own.sql("FROM files")).toEqual([]);
  const [{ action_id }] = await project.actions();
  expect(await own.ok("vault", "show", "--action", action_id, "--raw")).toBe('{"command":"cat a.txt"}');
});
