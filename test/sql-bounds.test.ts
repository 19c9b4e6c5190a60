import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, type TestContext, test } from "vitest";
import { bashCall, HookedProject } from "./support/hooks.js";
import { cliPath, run, TestLedger } from "./support/ledger.js";
import { needProgram } from "./support/outside.js";

const limitMegabytes = 600;
const ledger = new TestLedger().configure(`sql:\n  memoryMegabytes: ${limitMegabytes}\n  timeoutSeconds: 600\n`);
let token: string;

beforeAll(async () => {
  await ledger.up();
  token = await ledger.lease("reader", "evidence:read");
});
afterAll(() => ledger.dispose());

const crossJoin = "SELECT * FROM range(100000) a, range(100000) b";
/** DuckDB neither counts this text nor stops making it when it is interrupted. */
const hugeText = "SELECT length(repeat('x', 1500000000 + count(*)::INT)) FROM events";
const endless = "SELECT sum(hash(a.range * b.range)) FROM range(1000000000) a, range(1000000) b";
const overMemory = { code: "sql_limit", message: expect.stringContaining("sql.memoryMegabytes") };

const ask = async (query: string) => (await ledger.call("/api/v1/sql", token, { query })).body;
const inRun = (name: string) => readFileSync(ledger.path(`home/run/${name}`), "utf8");

/** Runs a command, and checks the most memory that the kernel counted for any of its processes, killed or not. */
async function withinLimit(context: TestContext, ...args: string[]): Promise<string> {
  const script = `import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)`;
  const command = ["-c", script, process.execPath, cliPath, ...args, "--json"];
  const { stdout, stderr } = await run(needProgram(context, "python3"), command, {
    env: ledger.env,
    cwd: ledger.folder,
  });
  const peakMegabytes = Number(stderr.trim().split("\n").at(-1)) / 1024;
  expect(peakMegabytes).toBeGreaterThan(limitMegabytes / 2);
  // A busy machine can keep the guard from looking for a moment. Without it, these queries take gigabytes.
  expect(peakMegabytes).toBeLessThan(limitMegabytes * 2);
  return stdout;
}

test("the gate answers while SQL is stuck, and the query gets one error when its process dies", async () => {
  for (const step of ["init", "seal"]) await ledger.ok("policy", step);
  const project = await new HookedProject(ledger, "claude-code", "shop").install(["--mode", "control"]);
  const { pid } = (await ledger.json("status")).processes.find(({ name }: any) => name === "projectors");
  const stuck = ask(endless);
  await expect.poll(() => inRun("queries").trim(), { timeout: 60_000 }).not.toBe("");
  process.kill(pid, "SIGSTOP");
  const { stdout } = await project
    .send("PreToolUse", bashCall("one", "ls"))
    .finally(() => process.kill(pid, "SIGKILL"));
  expect(stdout).not.toContain("deny");
  // Sent again, it would run for ten minutes.
  expect(await stuck).toMatchObject(overMemory);
  expect(await ledger.sql("SELECT ruling FROM decisions")).toEqual([{ ruling: "allow" }]);
});

test("no result or error is large enough to keep the gate's process busy", async () => {
  const longName = `SELECT 1 AS ${"x".repeat(20_000)} FROM range(500000)`;
  expect(await ask(longName)).toMatchObject({ code: "sql_limit", message: expect.stringContaining("4 MiB") });
  expect((await ask("SELECT error(repeat('x', 10000000))")).message.length).toBeLessThan(5000);
});

test("the running service holds its memory limit, and answers again afterwards", async (context) => {
  needProgram(context, "python3");
  await ledger.down();
  const up = withinLimit(context, "up");
  await expect.poll(async () => (await ledger.json("status")).ready, { timeout: 60_000 }).toBe(true);
  for (const query of [crossJoin, hugeText]) expect((await ledger.json("sql", query)).error).toMatchObject(overMemory);
  expect(await ledger.sql("SELECT 1 AS one")).toEqual([{ one: 1 }]);
  await ledger.down();
  await up;
});

test.for([
  ["a stopped home", ["sql", hugeText]],
  ["a signed query", ["sql", "--attest", "never.jsonl", crossJoin]],
] as const)("%s holds the memory limit", async ([, args], context) => {
  await ledger.down();
  expect(JSON.parse(await withinLimit(context, ...args)).error).toMatchObject(overMemory);
});
