import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { cliPath, median, timeProgram } from "../bench.mjs";
import { publishActions } from "../load.mjs";

const actions = 50_000;
/** Makes the command print its own peak memory, in KiB, as it ends. */
const peakMemory = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up("--only", "ingest,ledger");
  await publishActions(ledger, 0, actions);
  await ledger.run("down");
  const bundle = join(bench.folder, "bundle.jsonl");
  const time = (/** @type {string[]} */ ...args) =>
    timeProgram(process.execPath, [cliPath, ...args], 3, { env: ledger.env });
  const { env } = await bench.million();
  const baseline = {
    name: "`verify --all`, a million entries",
    value: timeProgram(process.execPath, [cliPath, "verify", "--all"], 3, { env }),
  };
  const exporting = time("export", "--agent", "bench-agent", "--out", bundle);
  const verify = ["verify", "--bundle", bundle, "--key", await ledger.run("keys", "show")];

  const runs = Array.from({ length: 3 }, () => {
    const start = performance.now();
    const args = ["--import", peakMemory, cliPath, "--json", ...verify];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { env: ledger.env, maxBuffer: 1 << 28 });
    const millis = performance.now() - start;
    if (status !== 0 || JSON.parse(String(stdout)).counts.verified !== actions)
      throw new Error(`not verified: ${stderr}`);
    return { millis, megabytes: (Number(String(stderr)) * 1024) / 1e6 };
  });
  return [
    { name: "`export`, 100,000 entries", value: exporting, unit: "ms", baseline, atMost: 1 },
    {
      name: "`verify --bundle`, 100,000 entries",
      value: median(runs.map(({ millis }) => millis)),
      unit: "ms",
      baseline,
      atMost: 1,
    },
    { name: "Its peak memory", value: Math.max(...runs.map(({ megabytes }) => megabytes)), unit: "MB", atMost: 300 },
    { name: "The same with `--replay`", value: time(...verify, "--replay"), unit: "ms" },
  ];
}
