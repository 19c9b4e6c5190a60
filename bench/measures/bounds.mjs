// The gateway's peak memory under large calls, and the slowest control decision while they, or a heavy query, run.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { waitFor } from "../../dist/infra/wait.js";
import { freePort } from "../../test/faults/processes.mjs";
import { HeavyVendor, heavyCalls, peakMegabytes } from "../../test/support/heavy-calls.mjs";
import { cliPath, root } from "../bench.mjs";

const [callsAtOnce, callBytes] = [24, 30e6];
const heavyQuery = "SELECT count(DISTINCT md5(a.range || ':' || b.range)) FROM range(100000) a, range(100000) b";

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const vendor = await new HeavyVendor().start();
  const [plain, ...others] = Object.values(heavyCalls).map((make) => make(callBytes));
  const calls = Array.from({ length: callsAtOnce }, (_, place) => others[place % 12] ?? plain);
  const configured = (/** @type {string} */ settings) => {
    const ledger = bench.ledger();
    mkdirSync(ledger.home, { recursive: true });
    const gateway = `gateway: { openai: { upstream: "${vendor.url}" } }`;
    writeFileSync(join(ledger.home, "config.yaml"), `${gateway}\n${settings}`);
    return ledger;
  };

  /** `edge` has the gateway and the gate, and `server` the log. */
  async function underLoad(place, edge, server, ask) {
    const lease = await edge.run("lease", "issue", "--agent", "heavy", "--scopes", "gateway:llm");
    const { urls, pids, processes } = JSON.parse(await edge.run("status", "--json"));
    const before = await recordedCalls(server);
    const slowest = await slowestDuring(ask, async () => {
      await Promise.all(calls.map((call) => vendor.call(urls.gateway, lease, call)));
      if (!(await waitFor(async () => (await recordedCalls(server)) === before + callsAtOnce, 600_000, 2000)))
        throw new Error("not every call reached llm_calls");
    });
    const peak = peakMegabytes(edge === server ? [processes.find(({ name }) => name === "ingest").pid] : pids);
    return [
      { name: `Peak memory under 24 model calls of 30 MB, ${place}`, value: peak, unit: "MB", atMost: 500 },
      { name: `The slowest control decision under those calls, ${place}`, ...slowest },
    ];
  }

  try {
    const bare = await sealed(configured("vault: { capture: false }"));
    const rows = await underLoad("with capture off", bare, bare, gateOf(bench, bare));
    await bare.run("down");

    const server = await sealed(configured("sql: { timeoutSeconds: 10 }"));
    const ask = gateOf(bench, server);
    rows.push(...(await underLoad("with capture on", server, server, ask)));
    const duringQuery = await slowestDuring(ask, () => runToLimit(server));
    rows.push({ name: "The slowest control decision during a heavy SQL query", ...duringQuery });

    const [machine, port] = [configured(""), await freePort()];
    await server.run("team", "init", "--url", `https://127.0.0.1:${port}`, "--port", String(port));
    const input = await server.run("invite", "--person", "bench@example.com");
    execFileSync(process.execPath, [cliPath, "join"], { env: machine.env, input, stdio: "pipe" });
    return [...rows, ...(await underLoad("on a joined machine", machine, server, gateOf(bench, machine)))];
  } finally {
    vendor.close();
  }
}

/** @param {import("../bench.mjs").BenchLedger} ledger */
async function sealed(ledger) {
  await ledger.up();
  for (const step of ["init", "seal"]) await ledger.run("policy", step);
  return ledger;
}

/** @param {import("../bench.mjs").BenchLedger} ledger */
async function recordedCalls(ledger) {
  const query = "SELECT count(*) AS count FROM llm_calls WHERE state = 'completed' AND output_tokens = 7";
  return JSON.parse(await ledger.run("sql", query, "--format", "json"))[0].count;
}

/** @param {import("../bench.mjs").BenchLedger} ledger */
async function runToLimit(ledger) {
  const failure = await ledger.run("sql", heavyQuery).then(
    () => "it ended by itself",
    (error) => String(error.stderr),
  );
  if (!failure.includes("sql_limit")) throw new Error(`the query did not run to a limit: ${failure}`);
}

/** Installs the gate. The result asks it about an `ls`, and gives the milliseconds. It rejects unless that is allowed. */
function gateOf(bench, ledger) {
  const cwd = mkdtempSync(join(bench.folder, "gated-"));
  const install = "hooks install --provider claude-code --agent gated --mode control".split(" ");
  execFileSync(process.execPath, [cliPath, ...install], { cwd, env: ledger.env, stdio: "pipe" });
  const { hooks } = JSON.parse(readFileSync(join(cwd, ".claude/settings.local.json"), "utf8"));
  // A fault is answered with a denial, which must not pass for a quick decision.
  const checked = `answer=$(sh -c "$0") && case $answer in *deny*) echo "$answer"; exit 1;; esac`;
  const timed = [
    join(root, "bench/stopwatch.mjs"),
    "1",
    "/bin/sh",
    "-c",
    checked,
    hooks.PreToolUse[0].hooks[0].command,
  ];
  let count = 0;
  return async () => {
    const call = { tool_name: "Bash", tool_use_id: `toolu_${count++}`, tool_input: { command: `ls folder-${count}` } };
    const running = promisify(execFile)(process.execPath, timed, {
      cwd,
      env: { ...ledger.env, NODE_EXTRA_CA_CERTS: "" },
    });
    running.child.stdin.end(JSON.stringify({ session_id: "benchmark", cwd, hook_event_name: "PreToolUse", ...call }));
    return JSON.parse((await running).stdout)[0];
  };
}

/** @param {() => Promise<number>} ask @param {() => Promise<void>} load */
async function slowestDuring(ask, load) {
  const [idle, busy] = [[], []];
  for (let count = 0; count < 10; count += 1) idle.push(await ask());
  let isOver = false;
  const asking = async () => {
    for (; !isOver; await sleep(100)) busy.push(await ask());
  };
  await Promise.all([asking(), load().finally(() => (isOver = true))]);
  const baseline = { name: "the slowest of ten with no load", value: Math.max(...idle) };
  return { value: Math.max(...busy), unit: "ms", baseline };
}
