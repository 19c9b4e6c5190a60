import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { reviewShell } from "../../dist/ingest/edge/shell/review.js";
import { cliPath, median, timeProgram } from "../bench.mjs";

const count = 5000;
/** Each is repeated to fill the largest command that is reviewed. */
const hostile = [
  "$(",
  '"$(',
  "<(",
  "$(')'",
  "$(case ",
  "$((",
  "${a:-",
  "`",
  "{a,",
  "a=$a$a;",
  "cat a ",
  "psql update a set ",
];

/**
 * Judges the labelled commands under the default policy, each made different from the rest, and reviews the worst
 * texts that are known.
 * @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>}
 */
export async function measure(bench) {
  const ledger = bench.ledger();
  await ledger.run("policy", "init");
  const labelled = readFileSync(new URL("../../ingest/edge/gate/labelled-commands.txt", import.meta.url), "utf8");
  const commands = labelled.split("\n").filter((line) => /^[^[#]/.test(line));
  const lines = Array.from({ length: count }, (_, place) =>
    JSON.stringify({ command: `ls file-${place}\n${commands[place % commands.length]?.replaceAll("⏎", "\n")}` }),
  );
  const cwd = mkdtempSync(join(bench.folder, "tried-"));
  writeFileSync(join(cwd, "cases.jsonl"), lines.join("\n"));

  const [runs, starts] = [[], []];
  for (let run = 0; run < 5; run += 1) {
    const started = performance.now();
    const args = [cliPath, "policy", "test", "cases.jsonl", "--json"];
    const { stdout } = spawnSync(process.execPath, args, { cwd, env: ledger.env, maxBuffer: 2 ** 26 });
    runs.push(performance.now() - started);
    const { results } = JSON.parse(stdout.toString());
    const allowed = results.filter(({ ruling }) => ruling === "allow").length;
    if (results.length !== count || allowed === 0 || allowed === count)
      throw new Error(`of ${results.length} cases, ${allowed} were allowed`);
    starts.push(timeProgram(process.execPath, ["-e", "0"], 5));
  }

  const reviews = hostile.map((piece) => {
    const started = performance.now();
    reviewShell(piece.repeat((256 * 1024) / piece.length), { cwd, home: cwd });
    return performance.now() - started;
  });
  const baseline = { name: "`node -e 0`", value: median(starts) };
  return [
    { name: "`policy test` of 5,000 commands", value: median(runs), unit: "ms", baseline, atMost: 100 },
    { name: "Reviewing 256 KiB of `$(`", value: reviews[0] ?? 0, unit: "ms" },
    { name: "Reviewing the worst of 12 hostile texts of 256 KiB", value: Math.max(...reviews), unit: "ms" },
  ];
}
