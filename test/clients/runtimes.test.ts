import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { HookedProject } from "../support/hooks.js";
import { cliPath, TestLedger } from "../support/ledger.js";
import { startVendors } from "../support/vendors.js";
import { type ClientOptions, clientBin, madeUpKey, runClient } from "./driver.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

/** Runs a session of two parallel tool calls under `words`, with no --agent: the project's hook names it. */
async function session(project: HookedProject, words: string[], options: ClientOptions = {}) {
  const vendors = await startVendors({
    turns: [[{ shell: "echo one" }, { shell: "echo two" }]],
    usage: { input: 31, output: 7 },
  });
  onTestFinished(() => vendors.close());
  const place = { project: project.root, home: ledger.path(`${project.name}-home`), url: vendors.url };
  const under = [process.execPath, cliPath, ...words, "--"];
  const env = { ...ledger.env, ...options.env };
  const { code, stdout, stderr } = await runClient(project.provider, place, { ...options, under, env });
  expect(code, stderr + stdout).toBe(0);

  const asked = vendors.requests.filter(({ api }) => api);
  const calls = await ledger.sql(`SELECT input_tokens, output_tokens FROM llm_calls WHERE agent = '${project.name}'`);
  expect(asked.length).toBeGreaterThan(1);
  expect(calls).toEqual(asked.map(() => ({ input_tokens: 31, output_tokens: 7 })));
  expect(stderr).toContain(`${asked.length} model calls, ${31 * asked.length} tokens in`);
  const rows = await ledger.sql(`SELECT coverage FROM tool_coverage WHERE agent = '${project.name}'`);
  const verify = /Verify its record: ledger (.*)/.exec(stderr)?.[1]?.split(" ") ?? [];
  const keys = [...new Set(asked.map(({ key }) => key))];
  return { stdout, stderr, keys, coverage: rows.map((row) => row.coverage), report: await ledger.json(...verify) };
}

async function receiptOf({ name, root }: HookedProject, adapter: string) {
  await ledger.ok("adapters", "configure", "--agent", name, "--adapter", adapter);
  const env = { PATH: `${clientBin}:${process.env.PATH}`, HOME: ledger.path(`${name}-home`) };
  const { stdout } = await ledger.run(["adapters", "capabilities", "--agent", name, "--json"], { cwd: root, env });
  const receipt = JSON.parse(stdout);
  expect(receipt.declaration.testedWith).toContain(receipt.probe.version);
  return receipt;
}

test("with hooks and the gateway on, Claude Code's calls are corroborated", async () => {
  const project = await new HookedProject(ledger, "claude-code", "claude").install();
  const { keys, coverage, report } = await session(project, ["adapters", "run", "--adapter", "claude-cli"]);
  expect(keys).toEqual([madeUpKey]);
  expect(coverage).toEqual(["corroborated", "corroborated"]);
  expect(report).toMatchObject({ verdict: "verified", coverage: { corroborated: 2 } });

  const { verification, effective } = await receiptOf(project, "claude-cli");
  expect(verification).toEqual({ status: "partial", reasons: ["hook_observe_only"] });
  expect(effective.events).toContainEqual(
    expect.objectContaining({ name: "tool_result", lastSeenAt: expect.any(String) }),
  );
});

test("with disableAllHooks they are unobserved, and the gap is named", async () => {
  const project = await new HookedProject(ledger, "claude-code", "blind").install();
  const flags = ["--settings", '{"disableAllHooks":true}', "--allowedTools", "Bash"];
  // This session also has a subscriber's login, and no API key.
  const env = { ANTHROPIC_API_KEY: "", CLAUDE_CODE_OAUTH_TOKEN: "made-up-login-for-the-mock-model" };
  const { stdout, stderr, keys, coverage, report } = await session(project, ["wrap", "claude"], { flags, env });
  expect(keys).toEqual([env.CLAUDE_CODE_OAUTH_TOKEN]);
  expect(coverage).toEqual(["unobserved", "unobserved"]);
  expect(report).toMatchObject({ verdict: "partial", reasons: ["coverage_gap"] });
  expect(report.findings[0].detail).toContain("Bash (toolu_mock001)");
  expect(stderr).toContain("The installed hook missed 2 tool calls");
  await ledger.ok("export", "--session", report.sessionId, "--out", "run.jsonl");
  const { verdict, reasons, counts } = report;
  const bundle = await ledger.json("verify", "--bundle", "run.jsonl", "--show");
  expect(bundle).toMatchObject({ verdict, reasons, counts, stories: [{ gaps: 2 }] });
  const rows = await ledger.sql("SELECT DISTINCT verdict FROM sessions WHERE agent = 'blind'");
  expect(rows).toEqual([{ verdict: "partial" }]);

  const ownSession = JSON.parse(stdout.split("\n")[0] ?? "").session_id;
  expect((await ledger.json("verify", "--session", ownSession)).reasons).toEqual(["coverage_gap"]);
  const timeline = await ledger.sql(
    "SELECT state, cause FROM capture_timeline WHERE agent = 'blind' AND source = 'hook'",
  );
  expect(timeline).toEqual([{ state: "blind", cause: "coverage_gap" }]);
});

test("Gemini CLI runs with the right tokens, and its calls are not comparable", async () => {
  const project = await new HookedProject(ledger, "gemini-cli", "gemini").install();
  const { keys, coverage, report } = await session(project, ["adapters", "run", "--adapter", "gemini-cli"]);
  expect(keys).toEqual([madeUpKey]);
  expect(coverage).toEqual(Array(4).fill("not_comparable"));
  expect(report.verdict).toBe("verified");
  expect((await receiptOf(project, "gemini-cli")).hook).toMatchObject({ state: "observed", mode: "observe" });
});
