// One real joined machine, 50 ms from its server in each direction.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { locateHome } from "../../dist/infra/home.js";
import { waitFor } from "../../dist/infra/wait.js";
import { policyFold } from "../../dist/ledger/state/policy.js";
import { storedState } from "../../dist/ledger/state/stored.js";
import { freePort } from "../../test/faults/processes.mjs";
import { cliPath, root } from "../bench.mjs";
import { timeDecisions } from "./control.mjs";

const idleMinutes = 2;

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const [server, machine, port] = [await bench.ledger().up(), bench.ledger(), await freePort()];
  const delay = spawn(process.execPath, [join(root, "bench/delay.mjs"), String(port), "50"]);
  try {
    const url = `https://127.0.0.1:${String((await once(delay.stdout, "data"))[0]).trim()}`;
    await server.run("team", "init", "--url", url, "--port", String(port));
    for (const step of ["init", "seal"]) await server.run("policy", step);
    const input = await server.run("invite", "--person", "bench@example.com");
    execFileSync(process.execPath, [cliPath, "join"], { env: machine.env, input });

    const decision = await timeDecisions(bench, machine, server, ["--content", "details"]);
    const idle = await idleCost(JSON.parse(await machine.run("status", "--json")).pids);
    const waits = [];
    for (let seal = 0; seal < 10; seal += 1) waits.push(await sealToMachine(server, machine));
    return [
      { name: "A control decision on a joined machine, 50 ms from its server", ...decision, atMost: 0.7 },
      {
        name: "From a seal until a machine has it, the slowest of ten",
        value: Math.max(...waits),
        unit: "ms",
        atMost: 2000,
      },
      { name: "An idle edge's resident memory", value: idle.bytes / 1e6, unit: "MB", atMost: 90 },
      { name: "An idle edge's CPU time", value: idle.seconds / idleMinutes, unit: "s a minute", atMost: 0.3 },
    ];
  } finally {
    await machine.run("down");
    delay.stdin.end();
  }
}

/** Over all of the edge's processes, from half a minute after its last call. It reads Linux's /proc. */
async function idleCost(pids) {
  const total = (read) => pids.reduce((sum, pid) => sum + read(pid), 0);
  const ticks = (pid) => {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
    return Number(fields[11]) + Number(fields[12]);
  };
  await sleep(30_000);
  const before = total(ticks);
  await sleep(idleMinutes * 60_000);
  const bytes = total((pid) => 1024 * Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]));
  return { bytes, seconds: (total(ticks) - before) / 100 };
}

/** From the time in the seal's entry, until the machine's checked copy of the records has it. */
async function sealToMachine(server, machine) {
  appendFileSync(join(server.home, "policy.yaml"), "# again\n");
  const held = () => storedState(locateHome(machine.home)).read(policyFold);
  const { index } = held();
  const sealing = server.run("policy", "seal");
  const sealed = await waitFor(() => held().index > index && held(), 30_000, 10);
  const millis = Date.now() - sealed.sealedAtMicros / 1000;
  await sealing;
  return millis;
}
