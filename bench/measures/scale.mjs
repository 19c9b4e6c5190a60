// One home, measured at a million entries and again at ten million.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { cliPath, median, timeProgram } from "../bench.mjs";
import { actionId, publishActions } from "../load.mjs";

/** The most memory that a running process has held, in MB. @param {number} pid */
const peakOf = (pid) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

/** Prints the process's peak memory in kB as it ends. */
const peakReporter = `data:text/javascript,import { isMainThread } from "node:worker_threads"; if (isMainThread) process.on("exit", () => process.stderr.write(String(process.resourceUsage().maxRSS)))`;

/** Grows the log to `actions`, timing the last million entries, and then measures it. @param {import("../bench.mjs").BenchLedger} ledger @param {number} from @param {number} actions */
async function figuresAt(ledger, from, actions) {
  const { env } = ledger;
  await ledger.up("--only", "ingest,ledger");
  if (from < actions - 500_000) await publishActions(ledger, from, actions - 500_000);
  const rate = await publishActions(ledger, actions - 500_000, actions);
  const memory = JSON.parse(await ledger.run("status", "--json"))
    .pids.map(peakOf)
    .reduce((sum, peak) => sum + peak);
  await ledger.run("down");

  const time = (/** @type {number} */ runs, /** @type {string[]} */ ...args) =>
    timeProgram(process.execPath, [cliPath, ...args], runs, { env });
  const rebuild = time(1, "rebuild");
  const starts = [];
  for (let run = 0; run < 3; run += 1) {
    starts.push(time(1, "up", "--detach"));
    await ledger.run("down");
  }
  const started = performance.now();
  const report = execFileSync(
    "sh",
    ["-c", '"$@" 2>&1 >/dev/null', "sh", process.execPath, "--import", peakReporter, cliPath, "verify", "--all"],
    { env },
  );
  const verifyAll = performance.now() - started;
  const verifyAction = time(11, "verify", "--action", actionId(123_456));
  return {
    rate,
    memory,
    rebuild,
    start: median(starts),
    verifyAction,
    verifyAll,
    verifyAllMemory: Number(report) / 1024,
  };
}

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = bench.ledger();
  const one = await figuresAt(ledger, 0, 500_000);
  const ten = await figuresAt(ledger, 500_000, 5_000_000);
  const row = (
    /** @type {string} */ name,
    /** @type {keyof typeof one} */ key,
    /** @type {string} */ unit,
    /** @type {object} */ bound,
  ) => ({
    name: `${name}, ten million entries`,
    value: ten[key],
    unit,
    baseline: { name: "at a million", value: one[key] },
    ...bound,
  });
  return [
    row("Receipts", "rate", "a second", { atLeast: 0.67 }),
    row("Start-up", "start", "ms", { atMost: 1.5 }),
    row("`verify --action`", "verifyAction", "ms", { atMost: 1.5 }),
    row("Peak memory of `up`, NATS, ingest and the writer", "memory", "MB", { atMost: 1.5 }),
    row("`verify --all`", "verifyAll", "ms", { atMost: 12 }),
    row("`rebuild`", "rebuild", "ms", { atMost: 12 }),
    { name: "Peak memory of `verify --all`, ten million entries", value: ten.verifyAllMemory, unit: "MB", atMost: 300 },
  ];
}
