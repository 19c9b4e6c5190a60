import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { locateHome } from "../../dist/infra/home.js";
import { askSocket } from "../../dist/infra/socket.js";
import { waitFor } from "../../dist/infra/wait.js";
import { cliPath, median, timeProgram } from "../bench.mjs";

const calls = 50;

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const empty = await timeHandler(bench, await bench.ledger().up());
  const detailed = await timeHandler(bench, await bench.ledger().up(), "details");
  await bench.stopLedgers();
  const million = await (await bench.million()).up();
  // That home was filled with its projectors off, so they first have a million messages to publish.
  await subjectsCaughtUp(million, 1_000_000);
  const full = await timeHandler(bench, million);
  return [
    { name: "A hook handler's run, with its receipt", ...empty, unit: "ms", atMost: 0.6 },
    { name: "A hook handler's run, with details", ...detailed, unit: "ms", atMost: 0.6 },
    { name: "A hook handler's run, a million entries", ...full, unit: "ms", atMost: 0.6 },
  ];
}

/** @param {import("../bench.mjs").BenchLedger} ledger @param {number} entries */
export async function subjectsCaughtUp(ledger, entries) {
  const progress = () => askSocket(locateHome(ledger.home).sqlSocket, "/progress", undefined, 0);
  if (!(await waitFor(async () => (await progress()).subjects >= entries, 600_000, 500)))
    throw new Error("the event subjects did not catch up");
}

/**
 * Runs the installed commands through `sh -c`, as a client does, taking turns with the baseline.
 * @param {import("../bench.mjs").Bench} bench @param {import("../bench.mjs").BenchLedger} ledger
 */
async function timeHandler(bench, ledger, content = "none") {
  const cwd = mkdtempSync(join(bench.folder, "project-"));
  const install = ["hooks", "install", "--provider", "claude-code", "--agent", "hooked", "--content", content];
  execFileSync(process.execPath, [cliPath, ...install], { cwd, env: ledger.env });
  const { hooks } = JSON.parse(readFileSync(join(cwd, ".claude/settings.local.json"), "utf8"));
  const [handler, node] = [[], []];
  for (let call = 0; call < calls; call += 1) {
    for (const event of ["PreToolUse", "PostToolUse"]) {
      const input = JSON.stringify({
        session_id: "benchmark",
        cwd,
        hook_event_name: event,
        tool_name: "Bash",
        tool_use_id: `toolu_${call}`,
        tool_input: { command: `git diff --stat HEAD~${call} | tail -n 20 && npm test` },
        tool_response: event === "PostToolUse" ? { stdout: "a line of output\n".repeat(100), stderr: "" } : undefined,
      });
      handler.push(timeProgram("/bin/sh", ["-c", hooks[event][0].hooks[0].command], 1, { cwd, input }));
    }
    node.push(timeProgram(process.execPath, ["-e", "0"], 1));
  }

  // An observing handler always exits 0, so only the log shows that it did its work.
  const query = "SELECT count(*) AS n FROM actions WHERE agent = 'hooked' AND verdict = 'verified'";
  const [{ n }] = JSON.parse(await ledger.run("sql", query, "--format", "json"));
  if (n !== calls || readdirSync(join(ledger.home, "spool")).length > 0)
    throw new Error(`only ${n} of ${calls} calls were recorded`);
  return { value: median(handler), baseline: { name: "`node -e 0`", value: median(node) } };
}
