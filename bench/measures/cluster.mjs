// A leader and a standby on three NATS servers, all on this machine. The fault campaign's rig starts them.
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { brokerOf } from "../../dist/cli/services/connect.js";
import { logStream } from "../../dist/infra/broker/streams.js";
import { kill, until } from "../../test/faults/processes.mjs";
import { Rig } from "../../test/faults/rig.mjs";
import { BenchLedger, cliPath, median } from "../bench.mjs";
import { publishActions } from "../load.mjs";

const runs = 3;

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const alone = await bench.ledger().up();
  const baseline = { name: "one machine", value: await publishActions(alone, 0, 50_000) };
  await alone.run("down");

  const rig = new Rig(cliPath, join(bench.folder, "cluster"));
  // The servers read their accounts as they start, so the publisher's login is issued first.
  const first = new BenchLedger(join(rig.folder, "first"));
  await first.run("nats", "credentials", "--role", "publisher", "--agent", "bench-agent");
  await first.run("down");
  try {
    await rig.start("cluster", { watched: false });
    const [server, promotion] = [[], []];
    for (let run = 0; run < runs; run += 1) server.push(await afterServerDeath(rig));
    for (let run = 0; run < runs; run += 1) promotion.push(await afterLeaderDeath(rig));
    await rig.load.pause();
    const rate = await publishActions(rig.leader, 0, 50_000);
    return [
      { name: "Receipts, three NATS servers and a standby", value: rate, unit: "a second", baseline },
      { name: "Recovery, the log stream's server killed", value: median(server), unit: "s" },
      { name: "Recovery, the leader killed and `ledger promote` run", value: median(promotion), unit: "s" },
    ];
  } finally {
    await rig.dispose();
  }
}

/** Kills the server that leads the log stream, which is the worst one to lose. @param {Rig} rig */
async function afterServerDeath(rig) {
  await rig.load.progress();
  const name = await streamLeader(rig);
  const server = rig.servers.find((one) => one.name === name);
  const seconds = await secondsToReceipts(rig, () => server.kill());
  await server.start();
  return seconds;
}

/** @param {Rig} rig */
async function afterLeaderDeath(rig) {
  await streamLeader(rig);
  let seconds = 0;
  await rig.leader.unsupervised(async ({ ledger }) => {
    seconds = await secondsToReceipts(rig, () => kill(ledger).then(() => rig.promote()));
  });
  await rig.rejoin();
  return seconds;
}

/** From the fault until every producer has a receipt for a frame sent after it. @param {Rig} rig @param {() => Promise<void>} fault */
async function secondsToReceipts(rig, fault) {
  await rig.load.progress();
  const start = performance.now();
  await fault();
  await rig.load.progress();
  return (performance.now() - start) / 1000;
}

/** Waits until the log stream has all its replicas again. @param {Rig} rig */
async function streamLeader({ leader }) {
  const connection = await brokerOf(leader.home, leader.env.LEDGER_NATS_URL)("core");
  const manager = await jetstreamManager(connection, { checkAPI: false });
  return until("the log stream's replicas", async () => {
    const { cluster } = (await manager.streams.info(logStream.name).catch(() => undefined)) ?? {};
    return cluster?.replicas?.every(({ current }) => current) && cluster.leader;
  }).finally(() => connection.close());
}
