import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { cliPath, timeProgram } from "../bench.mjs";
import { actionId } from "../load.mjs";

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.million();
  const time = (/** @type {number} */ runs, /** @type {string[]} */ ...args) =>
    timeProgram(process.execPath, [cliPath, ...args], runs, { env: ledger.env });
  const tlogcheck = timeProgram(
    bench.tlogcheck(),
    ["log", join(ledger.home, "log"), await ledger.run("keys", "show")],
    3,
  );
  const usage = execFileSync("du", ["-skc", "log", "index", "evidence.duckdb"], { cwd: ledger.home, encoding: "utf8" });
  const bytes = 1024 * Number.parseInt(usage.trim().split("\n").at(-1), 10);
  const { size } = JSON.parse(await ledger.run("status", "--json"));
  return [
    {
      name: "`verify --action`, a million entries",
      value: time(15, "verify", "--action", actionId(123_456)),
      unit: "ms",
      baseline: bench.nodeStart(),
      atMost: 3.5,
    },
    {
      name: "`verify --all`, a million entries",
      value: time(3, "verify", "--all"),
      unit: "ms",
      baseline: { name: "`tlogcheck log`", value: tlogcheck },
      atMost: 2,
    },
    { name: "Disk for log, index and DuckDB", value: bytes / size, unit: "bytes an event", atMost: 600 },
  ];
}
