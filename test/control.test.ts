// Control mode through the installed handler and the gateway. No command here is ever run: each is only asked about.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { defaultPolicy } from "../ingest/edge/gate/default-policy.js";
import { digestReply } from "../ingest/edge/hooks/denial.js";
import { loadKeyring } from "../ledger/keys/keyring.js";
import { apis, GatewayLedger } from "./support/gateway.js";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { startVendors, type Vendors } from "./support/vendors.js";

const ledger = new GatewayLedger();
const policyFile = join(ledger.home, "policy.yaml");
const claude = new HookedProject(ledger, "claude-code", "coder");
let vendors: Vendors;
let calls = 0;

beforeAll(async () => {
  vendors = await startVendors();
  await ledger.start(vendors);
});
afterAll(async () => {
  await ledger.dispose();
  await vendors.close();
});

/** What Claude Code would be told. */
async function ask(command: string, project = claude, id = `toolu_${calls++}`) {
  const { code, stdout } = await project.send("PreToolUse", bashCall(id, command));
  expect(code).toBe(0);
  const { permissionDecision: told = "nothing", permissionDecisionReason: why = "" } = stdout
    ? JSON.parse(stdout).hookSpecificOutput
    : {};
  return { told, why, stdout, id };
}

async function seal(extra = "", policy = defaultPolicy) {
  writeFileSync(policyFile, policy + extra);
  return (await ledger.json("policy", "seal")).digest;
}

const lastDecision = async () => (await ledger.sql("SELECT * FROM decisions ORDER BY log_index DESC LIMIT 1"))[0];
const modelCall = async (token: string) => {
  const { status, bytes } = await ledger.send(apis.chat(false), token);
  return status === 200 ? "ok" : /frozen|budget_exhausted/.exec(bytes.toString())?.[0];
};
const count = (values: unknown[], wanted: unknown) => values.filter((value) => value === wanted).length;

/** Budgets follow the UTC calendar, so a test of one must not straddle a month's end. */
async function clearOfMidnight() {
  const left = 86_400_000 - (Date.now() % 86_400_000);
  if (left < 60_000 && new Date(Date.now() + left).getUTCDate() === 1)
    await new Promise((done) => setTimeout(done, left));
}

test("a new user is told each next step, and every call is denied until the policy is sealed", async () => {
  const installed = await claude.hooks(["install", "--agent", "coder", "--mode", "control"]);
  expect(installed.stdout + installed.stderr).toContain("ledger policy init");
  expect(await ask("ls")).toMatchObject({
    told: "deny",
    why: expect.stringMatching(/policy_missing.*ledger policy init/),
  });
  expect(await ledger.ok("policy", "init")).toContain("ledger policy seal");
  expect(await ask("ls")).toMatchObject({
    told: "deny",
    why: expect.stringMatching(/policy_unsealed.*ledger policy seal/),
  });
  await ledger.ok("policy", "seal");
  expect((await ask("ls *.js")).stdout).toBe("");
  expect(await ledger.ok("policy", "show")).toBe(defaultPolicy.trim());
});

test("a decision binds the policy and the exact reply, and keeps nothing of the command", async () => {
  const digest = await seal();
  const { told, stdout } = await ask("ls canary-7be1 && rm -rf canary-7be1");
  expect(told).toBe("deny");
  expect(await lastDecision()).toMatchObject({
    agent: "coder",
    name: "Bash",
    ruling: "deny",
    reasons: ["class:write_high"],
    step_names: ["ls", "rm"],
    step_rulings: ["allow", "deny"],
    policy_digest: digest,
    reply_digest: digestReply(loadKeyring(locateHome(ledger.home)).digestKey("coder"), stdout),
  });
  expect(filesHolding(ledger.home, "canary-7be1")).toEqual([]);
});

test("a denied action verifies, and one that then reports an outcome is denied_then_executed", async () => {
  const { id } = await ask("cat .env");
  const { action_id: actionId } = await lastDecision();
  expect(await ledger.json("verify", "--action", actionId)).toMatchObject({ verdict: "verified", state: "denied" });
  await claude.send("PostToolUse", bashCall(id, "cat .env", { tool_response: { stdout: "" } }));
  await expect
    .poll(() => ledger.json("verify", "--action", actionId), { timeout: 20_000 })
    .toMatchObject({ verdict: "fail_closed", reasons: ["denied_then_executed"] });
});

test("steer returns its correction and rewrites nothing, and Gemini is denied where Claude Code would ask", async () => {
  const steered = await ask("git push -f");
  expect(steered).toMatchObject({ told: "deny", why: expect.stringContaining("--force-with-lease") });
  expect(steered.stdout).not.toContain("updatedInput");
  expect(await lastDecision()).toMatchObject({ ruling: "steer" });
  expect((await ask("npm publish")).told).toBe("ask");

  const gemini = await new HookedProject(ledger, "gemini-cli", "twin").install(["--mode", "control"]);
  const { stdout } = await gemini.send("BeforeTool", {
    tool_name: "run_shell_command",
    tool_input: { command: "npm publish" },
  });
  expect(JSON.parse(stdout).decision).toBe("deny");
  expect(await lastDecision()).toMatchObject({ ruling: "deny", reasons: ["ask_unsupported", "class:deploy"] });
});

test("the sealed policy stays in force over an edited or broken file, and other line ends are no edit", async () => {
  writeFileSync(policyFile, `\ufeff${defaultPolicy.replaceAll("\n", "\r\n")}`);
  expect(await ledger.ok("status")).not.toContain("differs");
  writeFileSync(policyFile, defaultPolicy.replace("write_high: deny", "write_high: allow"));
  expect([(await ask("ls")).told, (await ask("rm -rf src")).told]).toEqual(["nothing", "deny"]);
  expect(await ledger.ok("status")).toContain("differs");
  expect(await ledger.json("policy", "explain", "--", "rm", "-rf", "my src")).toMatchObject({
    ruling: "allow",
    inForce: false,
  });

  writeFileSync(policyFile, "version: 1\nclasses:\n  deploy: perhaps\n");
  expect((await ask("ls")).told).toBe("nothing");
  expect(await ledger.ok("status")).toMatch(/differs.*line 3/);
  expect(await ledger.run(["policy", "seal"])).toMatchObject({ code: 1, stderr: expect.stringContaining("line 3") });
  const shown = await ledger.run(["policy", "show"]);
  expect(shown.code).toBe(1);
  writeFileSync(policyFile, shown.stdout);
  expect((await ask("ls")).told).toBe("nothing");
});

test("a freeze stops tool calls and model calls until it is lifted", async () => {
  await ledger.ok("freeze", "--agent", "bot");
  expect([await modelCall(ledger.token), (await ask("ls")).told]).toEqual(["frozen", "nothing"]);
  await ledger.ok("freeze", "--reason", "incident");
  expect((await ask("ls")).why).toMatch(/frozen.*ledger unfreeze/);
  expect(await ledger.json("unfreeze")).toMatchObject({ lifted: true, remaining: [{ agent: "bot" }] });
  expect([await modelCall(ledger.token), (await ask("ls")).told]).toEqual(["frozen", "nothing"]);
  await ledger.ok("unfreeze", "--agent", "bot");
  expect(await modelCall(ledger.token)).toBe("ok");
});

test("minimums need attestations, and assurance comes from a recent imported run", async () => {
  await seal("minimums: [{ classes: network_external, maturity: 3, assurance: 0.75 }]\n");
  expect((await ask("ls")).told).toBe("nothing");
  await ask("git push");
  expect((await lastDecision()).reasons).toEqual(["maturity_too_low", "assurance_too_low"]);
  await ledger.ok("attest", "maturity", "--agent", "coder", "--level", "3");
  expect((await ledger.run(["attest", "assurance", "--agent", "coder"])).stderr).toContain("no recent imported run");

  const results = (...passes: boolean[]) => passes.map((pass, id) => ({ id, pass }));
  const runs = [
    { run_id: "good", results: results(true, true, true, false) },
    { run_id: "poor", results: results(true, false) },
  ];
  writeFileSync(ledger.path("runs.jsonl"), runs.map((run) => JSON.stringify(run)).join("\n"));
  await ledger.ok("import", "--format", "openai-evals", "--agent", "coder", "runs.jsonl");
  expect(await ledger.json("attest", "assurance", "--agent", "coder")).toMatchObject({
    value: 0.5,
    run: { id: "poor" },
  });
  expect((await ask("git push")).why).toContain("assurance_too_low");
  expect(await ledger.json("attest", "assurance", "--agent", "coder", "--run", "good")).toMatchObject({
    value: 0.75,
    run: { samples: 4 },
  });
  expect((await ask("git push")).told).toBe("nothing");
  expect(
    (await ledger.run(["attest", "assurance", "--agent", "coder", "--run", "good", "--since", "1ms"])).stderr,
  ).toContain("not recent");
});

test("a quorum needs distinct approvers, and then lets exactly that input through once", async () => {
  const keys = [];
  for (const name of ["first", "second", "stranger"]) keys.push(await ledger.ok("approvals", "keygen", "--name", name));
  await seal(
    `approvals: { approvers: [${keys.slice(0, 2)}] }\n`,
    defaultPolicy.replace("deploy: ask", "deploy: { outcome: ask, quorum: 2 }"),
  );
  const vote = (word: string, id: string, name: string) =>
    ledger.run(["approvals", word, id, "--key", `${name}.approver-key`]);
  const pending = async (command: string) => /approval_pending.*approve (apr_\w+)/.exec((await ask(command)).why)![1]!;

  const id = await pending("npm publish --tag canary-90c4");
  expect(await ledger.json("approvals", "list")).toMatchObject([
    { id, state: "pending", preview: { input: '{"command":"npm publish --tag canary-90c4"}' } },
  ]);
  expect(await vote("approve", id, "stranger")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("does not list"),
  });
  await vote("approve", id, "first");
  await vote("approve", id, "first");
  expect(await pending("npm publish --tag canary-90c4")).toBe(id);
  await vote("approve", id, "second");

  const other = await pending("npm publish --tag other");
  expect(other).not.toBe(id);
  await vote("reject", other, "second");
  expect((await ask("npm publish --tag other")).why).toContain("approval_rejected");

  const sessions = [1, 2, 3].map(() => new HookedProject(ledger, "claude-code", "coder"));
  const retries = await Promise.all(sessions.map((session) => ask("npm publish --tag canary-90c4", session)));
  expect(retries.map(({ told }) => told).sort()).toEqual(["deny", "deny", "nothing"]);
  expect(
    await ledger.sql("SELECT approval_id, reasons FROM decisions WHERE approval_id NOT NULL AND ruling = 'allow'"),
  ).toEqual([{ approval_id: id, reasons: ["approved"] }]);
  expect(filesHolding(ledger.home, "canary-90c4")).toEqual([]);

  expect(await pending("npm publish --tag canary-90c4")).not.toBe(id);
  expect((await ledger.json("approvals", "list", "--all")).at(-1)).toMatchObject({
    id,
    state: "used",
    approvedBy: ["first", "second"],
  });
});

test("budgets are exact under concurrency, across a restart, and when their stored tally is altered", {
  timeout: 180_000,
}, async () => {
  await clearOfMidnight();
  const [counted, metered] = [
    await ledger.lease("counted", "gateway:llm"),
    await ledger.lease("metered", "gateway:llm"),
  ];
  const budgets = (more: number) => `budgets:
  - { agents: coder, per: month, toolCalls: ${5 + more} }
  - { agents: counted, per: month, modelCalls: ${7 + more} }
  - { agents: metered, per: month, tokens: ${30 + 15 * more} }
`;
  const spendAll = async (tools: number) => {
    const sessions = Array.from({ length: tools }, () => new HookedProject(ledger, "claude-code", "coder"));
    const told = await Promise.all(sessions.map(async (session) => (await ask("ls", session)).told));
    const answers = await Promise.all(Array.from({ length: 30 }, () => modelCall(counted)));
    const inTurn = [await modelCall(metered), await modelCall(metered), await modelCall(metered)];
    expect(count(answers, "ok") + count(answers, "budget_exhausted")).toBe(30);
    return [count(told, "nothing"), count(answers, "ok"), count(inTurn, "ok")];
  };

  await seal(budgets(0));
  expect((await ask("cat .env")).told).toBe("deny");
  expect(await spendAll(10)).toEqual([5, 7, 2]);
  expect((await ask("ls")).why).toContain("has used 5 of its 5 toolCalls");

  await seal(budgets(1));
  await (await ledger.down()).up("--only", "ingest,ledger");
  expect(await spendAll(3)).toEqual([1, 1, 1]);

  await seal(budgets(2));
  await ledger.down();
  const tally = join(ledger.home, "run/spending");
  writeFileSync(tally, readFileSync(tally, "utf8").replace(/"toolCalls":\d+/g, '"toolCalls":0'));
  await ledger.up("--only", "ingest,ledger");
  expect(await spendAll(3)).toEqual([1, 1, 1]);
  await expect
    .poll(async () => (await ledger.json("policy", "show")).budgets.map(({ spent }: any) => spent).sort())
    .toEqual([60, 7, 9]);
  appendFileSync(policyFile, "# edited\n");
  expect(await modelCall(counted)).toBe("budget_exhausted");
});
