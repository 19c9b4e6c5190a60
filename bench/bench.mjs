// What every benchmark shares: scratch ledgers, timing, and the baselines.
import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { publishActions } from "./load.mjs";

/**
 * One line of the report. With a baseline, the bounds apply to the ratio.
 * @typedef {{ name: string, value: number, unit: string, baseline?: { name: string, value: number }, atMost?: number, atLeast?: number }} Row
 */

export const root = resolve(import.meta.dirname, "..");
export const cliPath = join(root, "dist/programs/main.cjs");

/** @param {number[]} values */
export function median(values) {
  return values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)];
}

/**
 * The median wall time of a program, in milliseconds. It must succeed every time.
 * @param {string} program @param {string[]} args @param {number} runs @param {import("node:child_process").SpawnSyncOptions} [options]
 */
export function timeProgram(program, args, runs, options = {}) {
  // Extra certificates double the time that Node takes to start, which would flatter every ratio to it.
  const { NODE_EXTRA_CA_CERTS: _, ...env } = options.env ?? process.env;
  const timed = [join(root, "bench/stopwatch.mjs"), String(runs), program, ...args];
  return median(JSON.parse(execFileSync(process.execPath, timed, { ...options, env, encoding: "utf8" })));
}

export class BenchLedger {
  urls = { bridge: "", gateway: "", nats: "" };

  /** @param {string} home */
  constructor(home) {
    this.home = home;
    this.env = {
      ...process.env,
      LEDGER_HOME: home,
      LEDGER_GATEWAY_PORT: "0",
      LEDGER_BRIDGE_PORT: "0",
      LEDGER_NATS_PORT: "0",
    };
  }

  /** Runs a command and returns its trimmed output. @param {...string} args */
  async run(...args) {
    return (await promisify(execFile)(process.execPath, [cliPath, ...args], { env: this.env })).stdout.trim();
  }

  /** @param {...string} flags */
  async up(...flags) {
    this.urls = JSON.parse(await this.run("up", "--detach", "--json", ...flags)).urls;
    return this;
  }
}

export class Bench {
  folder = mkdtempSync(join(tmpdir(), "ledger-bench-"));
  /** @type {BenchLedger[]} */
  #ledgers = [];
  #million;
  #tessera;

  /** A new home, not yet started. It is stopped after the measure. */
  ledger() {
    const ledger = new BenchLedger(join(this.folder, `home-${this.#ledgers.length}`));
    this.#ledgers.push(ledger);
    return ledger;
  }

  /** A stopped home with a million entries, all projected. The measures share it. Its actions are `actionId(n)`. */
  million() {
    this.#million ??= (async () => {
      const ledger = await this.ledger().up("--only", "ingest,ledger");
      await publishActions(ledger, 0, 500_000);
      await ledger.run("down");
      await ledger.run("sql", "SELECT 1");
      return ledger;
    })();
    return this.#million;
  }

  /** The baseline for anything that starts a process. */
  nodeStart() {
    return { name: "`node -e 0`", value: timeProgram(process.execPath, ["-e", "0"], 31) };
  }

  /** Tessera's durable appends of 300 bytes: the rate at its best batch size, and the wait one at a time. */
  tessera() {
    if (this.#tessera) return this.#tessera;
    const program = built("tessera/tessera-baseline", "bench/tessera-baseline/build.sh", "tessera");
    const run = (/** @type {number[]} */ ...args) =>
      JSON.parse(
        execFileSync(program, [mkdtempSync(join(this.folder, "tessera-")), ...args.map(String)], {
          stdio: "pipe",
        }).toString(),
      );
    const rates = [256, 1024, 4096, 16_384].map((batch) => run(200_000, 300, batch, 4 * batch).perSecond);
    this.#tessera = { perSecond: Math.max(...rates), singleMillis: run(500, 300, 1, 1).p50Ms };
    return this.#tessera;
  }

  tlogcheck() {
    return built("bin/tlogcheck", "test/tlogcheck/build.sh", "bin/tlogcheck");
  }

  async stopLedgers() {
    for (const ledger of this.#ledgers) await ledger.run("down");
  }

  async dispose() {
    await this.stopLedgers();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Builds a baseline into .tools/ on first use. @param {string} program @param {string} script @param {string} target */
function built(program, script, target) {
  const path = join(root, ".tools", program);
  if (existsSync(path)) return path;
  console.error(`Building ${program}. docs/performance.md says what that needs.`);
  mkdirSync(join(root, ".tools/bin"), { recursive: true });
  execFileSync("sh", [join(root, script), join(root, ".tools", target)], { stdio: ["ignore", 2, 2] });
  return path;
}
