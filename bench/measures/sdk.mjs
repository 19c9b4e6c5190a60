import { execFile } from "node:child_process";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { median, root } from "../bench.mjs";

const rounds = 15;
const actionsInRound = 4000;

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  /** Each part runs as an agent of its own. @param {string} part @param {NodeJS.ProcessEnv} env */
  const agent = async (part, env) =>
    JSON.parse(
      (await promisify(execFile)(process.execPath, ["--expose-gc", import.meta.filename, part], { env })).stdout,
    );
  const { env } = await bench.ledger().up();
  const { call, whole, stringify } = await agent("cost", env);
  const pythonEnv = { ...env, PYTHONPATH: join(root, "dist/adapters/python") };
  const { stdout } = await promisify(execFile)("python3", ["-B", join(root, "bench/measures/sdk.py")], {
    env: pythonEnv,
  });
  const python = JSON.parse(stdout);
  const { early, late } = await agent("memory", bench.ledger().env);
  const baseline = { name: "`JSON.stringify` of its request event", value: stringify };
  return [
    {
      name: "Node SDK: recording an action, in the agent's call, as CPU time",
      value: call,
      unit: "µs",
      baseline,
      atMost: 50,
    },
    {
      name: "Node SDK: the same with sending and receipts, as CPU time",
      value: whole,
      unit: "µs",
      baseline,
      atMost: 50,
    },
    {
      name: "Node SDK: memory after 400,000 actions with the ledger down",
      value: late,
      unit: "MiB",
      baseline: { name: "after 100,000", value: early },
      atMost: 1.25,
    },
    {
      name: "Python SDK: recording an action, with sending and receipts, as CPU time",
      value: python.whole,
      unit: "µs",
      baseline: { name: "`json.dumps` of its request event", value: python.dumps },
      atMost: 50,
    },
  ];
}

function cpuMicros() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** @param {import("../../dist/adapters/sdk/index.js").Client} client @param {number} count */
function recordActions(client, count) {
  for (let action = 0; action < count; action += 1)
    client.record({ name: "read_file", input: { path: `notes/${action}.txt` } }, () => "the file's text");
}

/** @param {typeof import("../../dist/adapters/sdk/index.js")} sdk */
async function cost({ createClient }) {
  const client = createClient({ agentId: "bench", session: "chat-1" });
  const events = [];
  recordActions(client.with({ onEvent: (event) => events.push(event) }), 1);
  // As a reader of the log would have it, with no unset field to slow the baseline.
  const event = JSON.parse(JSON.stringify(events[0]));
  const samples = { call: [], whole: [], stringify: [] };
  for (let round = 0; round < rounds; round += 1) {
    const start = cpuMicros();
    for (let count = 0; count < 10 * actionsInRound; count += 1) JSON.stringify(event);
    const middle = cpuMicros();
    recordActions(client, actionsInRound);
    samples.call.push((cpuMicros() - middle) / actionsInRound);
    if (!(await client.flush(30_000))) throw new Error("the events got no receipts");
    samples.whole.push((cpuMicros() - middle) / actionsInRound);
    samples.stringify.push((middle - start) / (10 * actionsInRound));
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}

/** @param {typeof import("../../dist/adapters/sdk/index.js")} sdk */
async function memory({ createClient }) {
  const client = createClient({ agentId: "bench" });
  /** The most that is held at any of several points. @param {number} actions */
  async function peakOver(actions) {
    let peak = 0;
    for (let done = 0; done < actions; done += 5000) {
      recordActions(client, 5000);
      globalThis.gc();
      const { heapUsed, external } = process.memoryUsage();
      peak = Math.max(peak, (heapUsed + external) / 2 ** 20);
      await nextTurn();
    }
    return peak;
  }
  return { early: await peakOver(100_000), late: await peakOver(300_000) };
}

if (process.argv[1] === import.meta.filename) {
  const sdk = await import("../../dist/adapters/sdk/index.js");
  console.log(JSON.stringify(await { cost, memory }[process.argv[2]](sdk)));
}
