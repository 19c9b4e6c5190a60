// A single-machine ledger with nothing to do. The figures come from /proc, so this needs Linux.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { publishActions } from "../load.mjs";

/** The CPU seconds and the wake-ups of every thread of these processes so far. @param {number[]} pids */
function usageOf(pids) {
  const threads = pids.flatMap((pid) =>
    readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}`),
  );
  const total = (/** @type {string} */ file, /** @type {RegExp} */ pattern) =>
    threads.reduce((sum, thread) => sum + Number(pattern.exec(readFileSync(`${thread}/${file}`, "utf8"))[1]), 0);
  return {
    seconds: total("schedstat", /^(\d+)/) / 1e9,
    wakeUps: total("status", /^voluntary_ctxt_switches:\s+(\d+)/m),
  };
}

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up();
  await publishActions(ledger, 0, 500);
  await ledger.run("sql", "SELECT count(*) FROM actions");
  const { processes } = JSON.parse(await ledger.run("status", "--json"));
  const groups = [(name) => name !== "nats", (name) => name === "nats"].map((isIn) =>
    processes.filter(({ name }) => isIn(name)).map(({ pid }) => pid),
  );
  // V8 collects its garbage a few times after the last work.
  await sleep(60_000);
  const before = groups.map(usageOf);
  await sleep(60_000);
  const [ours, nats] = groups.map(usageOf).map(({ seconds, wakeUps }, place) => ({
    seconds: seconds - before[place].seconds,
    wakeUps: wakeUps - before[place].wakeUps,
  }));
  const baseline = (/** @type {number} */ value) => ({ name: "nats-server's share", value });
  const seconds = ours.seconds + nats.seconds;
  return [
    { name: "An idle ledger's CPU time", value: seconds, unit: "s a minute", atMost: 0.4 },
    { name: "The same", value: seconds, unit: "s a minute", baseline: baseline(nats.seconds) },
    { name: "Its wake-ups", value: ours.wakeUps + nats.wakeUps, unit: "a minute", baseline: baseline(nats.wakeUps) },
  ];
}
