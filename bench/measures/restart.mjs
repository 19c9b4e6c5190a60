// Starting, and rebuilding what is derived, on a home of a million entries.
import { cliPath, median, timeProgram } from "../bench.mjs";

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.million();
  const time = (/** @type {number} */ runs, /** @type {string[]} */ ...args) =>
    timeProgram(process.execPath, [cliPath, ...args], runs, { env: ledger.env });
  const verifyAll = { name: "`verify --all`", value: time(3, "verify", "--all") };
  const rebuild = time(1, "rebuild");
  const starts = [];
  for (let run = 0; run < 5; run += 1) {
    starts.push(time(1, "up", "--detach"));
    await ledger.run("down");
  }
  return [
    { name: "`rebuild`, a million entries", value: rebuild, unit: "ms", baseline: verifyAll, atMost: 4 },
    {
      name: "`up --detach`, a million entries",
      value: median(starts),
      unit: "ms",
      baseline: bench.nodeStart(),
      atMost: 35,
    },
  ];
}
