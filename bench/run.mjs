// Runs every benchmark, or those named: npm run bench -- receipts verify
// Each figure is a ratio to a baseline measured in the same run. docs/performance.md gives the methods.
import { cpus } from "node:os";
import { Bench } from "./bench.mjs";

/** Each names a file in measures/ that exports `measure(bench): Promise<Row[]>`. */
// biome-ignore format: one to a line
const measures = [
  "receipts",
  "aep",
  "gateway",
  "verify",
  "restart",
  "idle",
  "intents",
  "mcp",
  "bundle",
  "page",
  "sdk",
  "hooks",
  "clients",
  "control",
  "policy",
  "changes",
  "sandbox",
  "alerts",
];

/** These take many minutes, so they run only when named. */
const onRequest = ["bounds", "team", "fleet", "cluster", "watch", "scale", "details", "search"];

const asked = process.argv.slice(2);
const unknown = asked.find((name) => ![...measures, ...onRequest].includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from ${[...measures, ...onRequest].join(", ")}.`);
  process.exit(2);
}

const figure = (/** @type {number} */ value) => Number(value.toPrecision(3)).toLocaleString("en-US");

/** @param {import("./bench.mjs").Row} row */
function line({ name, value, unit, baseline, atMost, atLeast }) {
  const judged = baseline ? value / baseline.value : value;
  const holds = judged <= (atMost ?? judged) && judged >= (atLeast ?? judged);
  const bound = atMost === undefined ? atLeast && `at least ${atLeast}` : `at most ${atMost}`;
  const cells = [
    name,
    `${figure(value)} ${unit}`,
    baseline ? `${figure(baseline.value)} (${baseline.name})` : "",
    baseline ? `${judged.toFixed(2)} ×` : "",
    bound ? `${bound}${baseline ? " ×" : ""}: ${holds ? "met" : "MISSED"}` : "",
  ];
  return `| ${cells.join(" | ")} |`;
}

const bench = new Bench();
console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}\n`);
console.log("| Measure | Result | Baseline | Ratio | Target |\n|---|---|---|---|---|");
try {
  for (const name of asked.length > 0 ? asked : measures) {
    const { measure } = await import(`./measures/${name}.mjs`);
    for (const row of await measure(bench)) console.log(line(row));
    await bench.stopLedgers();
  }
} finally {
  await bench.dispose();
}
