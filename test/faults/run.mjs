// The fault campaign: npm run faults -- --help. docs/faults.md gives the method.
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { kinds } from "./kinds/list.mjs";
import { copyProduct, safeguards } from "./product.mjs";
import { seeded } from "./random.mjs";
import { Rig } from "./rig.mjs";
import { runRound } from "./round.mjs";

const places = ["machine", "cluster", "team"];
/** Each round has a new log, which keeps the checks quick. */
const roundFaults = { machine: 20, cluster: 12, team: 13 };

const options = new Command("npm run faults --")
  .option("--seed <text>", "decides the order and the details of the faults", "1")
  .addOption(new Option("--on <places...>", "where to inject them").choices(places).default(places))
  .addOption(new Option("--only <kinds...>", "the kinds to inject").choices(Object.keys(kinds)))
  .option("--each <count>", "at most this many of each kind in each place", positive)
  .option("--jobs <count>", "rounds to run at once", positive, 1)
  .option("--minutes <count>", "start no fault after this long", positive, 60)
  .option("--out <file>", "append each result to this file, as a line of JSON")
  .addOption(new Option("--without <safeguard>", "cut it out; the run should fail").choices(Object.keys(safeguards)))
  .parse()
  .opts();

function positive(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number above 0.");
}

function roundsIn(place, names) {
  const faults = names
    .flatMap((kind) =>
      Array.from({ length: Math.min(kinds[kind][place] ?? 0, options.each ?? Infinity) }, (_, turn) => ({
        kind,
        turn,
      })),
    )
    .map((fault) => ({ fault, rank: seeded(options.seed, "order", place, fault.kind, fault.turn).fraction() }))
    .sort((left, right) => left.rank - right.rank)
    .map(({ fault }) => fault);
  const size = roundFaults[place];
  const count = Math.ceil(faults.length / size);
  return Array.from({ length: count }, (_, at) => ({ place, at, faults: faults.slice(at * size, (at + 1) * size) }));
}

const safeguard = safeguards[options.without];
const rounds = (safeguard ? [safeguard.place] : options.on)
  .flatMap((place) => roundsIn(place, safeguard ? [safeguard.kind] : (options.only ?? Object.keys(kinds))))
  .sort((left, right) => left.at - right.at);
// Each edge has a small disk that really fills. Mounting those takes a namespace, in which any user may do so.
if (rounds.some(({ place }) => place === "team") && !process.env.LEDGER_FAULTS_UNSHARED) {
  const env = { ...process.env, LEDGER_FAULTS_UNSHARED: "1" };
  const flags = process.getuid() === 0 ? "-m" : "-rm";
  const { status, error } = spawnSync("unshare", [flags, ...process.argv], { env, stdio: "inherit" });
  if (error) console.log('The team\'s faults need "unshare". Give --on machine cluster to leave them out.');
  process.exit(status ?? 1);
}
const folder = mkdtempSync(join(tmpdir(), "ledger-faults-"));
const cli = copyProduct(folder, safeguard);
const deadline = Date.now() + options.minutes * 60_000;
const results = [];
const rigs = new Set();

function onResult(result) {
  results.push(result);
  if (options.out) appendFileSync(options.out, `${JSON.stringify(result)}\n`);
  const { outcome, place, kind, detail, seconds } = result;
  if (kind in kinds || outcome !== "held") console.log(`${outcome} ${place} ${kind} (${seconds} s): ${detail}`);
}

for (const name of ["SIGINT", "SIGTERM", "SIGHUP"])
  process.once(name, () => Promise.all([...rigs].map((rig) => rig.dispose())).then(() => process.exit(130)));

const queue = rounds.values();
async function work() {
  for (const { place, at, faults } of queue) {
    if (Date.now() > deadline) return;
    const rig = new Rig(cli, join(folder, `${place}-${at}`));
    rigs.add(rig);
    await runRound(rig, place, faults, { seed: options.seed, deadline, onResult });
    rigs.delete(rig);
  }
}
await Promise.all(Array.from({ length: options.jobs }, work));

const held = results.filter(({ kind, outcome }) => kind in kinds && outcome === "held");
const countOf = (kind, place) => held.filter((one) => one.kind === kind && one.place === place).length;
console.log("\n| Fault | One machine | Cluster | Team |\n|---|---|---|---|");
for (const kind of Object.keys(kinds).filter((name) => held.some((one) => one.kind === name)))
  console.log(`| ${kind} | ${places.map((place) => countOf(kind, place)).join(" | ")} |`);
const planned = rounds.flatMap(({ faults }) => faults).length;
const failures = results.filter(({ outcome }) => outcome !== "held").length;
console.log(`\nSeed ${options.seed}: ${held.length} of ${planned} faults held, and ${failures} checks failed.`);
if (failures > 0) console.log(`The homes and logs of the failed rounds are in ${folder}.`);
else rmSync(folder, { recursive: true });
process.exit(failures === 0 && planned > 0 && held.length === planned ? 0 : 1);
