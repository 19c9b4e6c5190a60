import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cliPath, median, timeProgram } from "../bench.mjs";

const calls = 100;

/** Under the default policy with a budget. @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up();
  await ledger.run("policy", "init");
  appendFileSync(join(ledger.home, "policy.yaml"), "budgets: [{ per: day, toolCalls: 5000 }]\n");
  await ledger.run("policy", "seal");
  return [
    { name: "A control decision, with its receipt", ...(await timeDecisions(bench, ledger, ledger)), atMost: 0.7 },
  ];
}

/** Runs the installed gate through `sh -c`, as a client does. Half of the calls are denied. `server` holds the log. */
export async function timeDecisions(bench, ledger, server, flags = []) {
  const cwd = mkdtempSync(join(bench.folder, "gated-"));
  const install = "hooks install --provider claude-code --agent gated --mode control".split(" ");
  execFileSync(process.execPath, [cliPath, ...install, ...flags], { cwd, env: ledger.env });
  const [{ command }] = JSON.parse(readFileSync(join(cwd, ".claude/settings.local.json"), "utf8")).hooks.PreToolUse[0]
    .hooks;

  const [decisions, starts] = [[], []];
  for (let call = 0; call < calls; call += 1) {
    const asked = `cd src && grep -n "case ${call}" *.ts | head > ../found.txt; cat ../${call % 2 ? ".env" : "found.txt"}`;
    const payload = {
      session_id: "benchmark",
      cwd,
      hook_event_name: "PreToolUse",
      tool_name: "Bash",
      tool_use_id: `toolu_${call}`,
      tool_input: { command: asked },
    };
    decisions.push(timeProgram("/bin/sh", ["-c", command], 1, { cwd, input: JSON.stringify(payload) }));
    starts.push(timeProgram(process.execPath, ["-e", "0"], 1));
  }

  // A fault is quickly denied too, so only the log shows that the policy gave these answers.
  await ledger.run("flush");
  const query =
    "SELECT count(*) FILTER (ruling = 'allow') AS allowed, count(*) FILTER (reasons = ['secret_path']) AS denied FROM decisions";
  const [{ allowed, denied }] = JSON.parse(await server.run("sql", query, "--format", "json"));
  if (allowed !== calls / 2 || denied !== calls / 2)
    throw new Error(`of ${calls} calls, ${allowed} were allowed and ${denied} denied`);
  const baseline = { name: "`node -e 0`", value: median(starts) };
  return { value: median(decisions), unit: "ms", baseline };
}
