import { existsSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unitEntries } from "../../../dist/ledger/index/segment.js";
import { readPublished } from "../../../dist/ledger/keys/published.js";
import { opened } from "../checks.mjs";
import { sites, sitesBy } from "../disk/sites.mjs";
import { ended, kill, signal, until } from "../processes.mjs";

const sides = ["before", "after"];

/** Each sets the trap, and brings the writer to the sites that `sitesBy` lists under its name. */
const approaches = {
  load: (node, plan) => node.trap.set(plan),
  restart: (node, plan) =>
    node.unsupervised(async ({ ledger }) => {
      await kill(ledger);
      node.trap.set(plan);
    }),
  unsignedTail: (node, plan) =>
    node.unsupervised(async ({ ledger }) => {
      await node.spring({ site: "sync journal", when: "after", effect: "crash" });
      await ended(ledger);
      node.trap.set(plan);
    }),
  async lostIndex(node, plan, load) {
    const { frameEvents } = load;
    load.frameEvents = 400;
    await until("a log long enough for a segment", () => readPublished(node.home).size > unitEntries);
    load.frameEvents = frameEvents;
    await node.unsupervised(async ({ ledger }) => {
      await kill(ledger);
      rmSync(join(node.home.index, "manifest"));
      node.trap.set(plan);
    });
  },
  async stop(node, plan) {
    if (plan.site === "remove segment") writeFileSync(join(node.home.index, "left-over.segment.tmp"), "");
    node.trap.set(plan);
    signal((await node.pids()).ledger, "SIGTERM");
  },
};

/** One machine goes through every site in turn. A cluster draws from those that load reaches, on either node. */
export async function failOperation({ rig, random, turn }) {
  const site = rig.standby ? random.pick(sitesBy.load) : sites[Math.floor(turn / 2) % sites.length];
  const node = random.pick(rig.nodes);
  const plan = { site, when: sides[turn % 2], effect: "fail" };
  const [approach] = Object.entries(sitesBy).find(([, reached]) => reached.includes(site));
  await approaches[approach](node, plan, rig.load);
  await node.sprung();
  return `${site}, ${plan.when} it took effect`;
}

/** The disk stays full while the service stops and is started again. */
export async function fillDisk({ rig, random, turn }) {
  const node = random.pick(rig.nodes);
  const site = ["write journal", "write tile", "write log/checkpoint"][turn % 3];
  const { ledger } = await node.pids();
  await node.spring({ site, when: "before", effect: "fill", part: random.fraction() });
  await ended(ledger);
  await sleep(random.between(500, 2000));
  node.trap.clear();
  return `during ${site}`;
}

/** On one machine the broker dies too, so that the log stream cannot make the frame good. */
export async function tearJournal({ rig, random, turn }) {
  const node = random.pick(rig.nodes);
  const rubbish = turn % 2 === 0 ? 0 : random.between(1, 256);
  await node.unsupervised(async ({ ledger, nats }) => {
    await node.spring({ site: "write journal", when: "before", effect: "tear", part: random.fraction(), rubbish });
    await kill(ledger, nats);
  });
  return rubbish ? "the frame ends in rubbish" : "the frame is cut short";
}

/** The power goes at a file operation. On a cluster it takes the leader, the standby, or both and every server. */
export async function losePower({ rig, random, turn }) {
  const nodes = rig.standby && turn % 3 < 2 ? [rig.nodes[turn % 3]] : rig.nodes;
  const plan = { site: turn === 0 ? "sync journal" : random.pick(sitesBy.load), when: random.pick(sides) };
  const survival = turn % 2 === 0 ? 0 : 0.5;
  nodes[0].trap.set({ ...plan, effect: "freeze" });
  await cutPower(nodes, nodes.length > 1 ? rig.servers : [], random, survival);
  const where = nodes.length === rig.nodes.length ? "everywhere" : `on the ${turn % 3 === 0 ? "leader" : "standby"}`;
  return `${where}, ${plan.when} ${plan.site}, keeping ${survival ? "half" : "none"} of what was not fsynced`;
}

/** A new writer sees what the crashed one wrote, and cannot tell which of it is durable. */
export async function crashThenLosePower({ rig, random, turn }) {
  const node = random.pick(rig.nodes);
  const site = ["rename log/checkpoint", "write journal", "rename tile", "mkdir tile-folder"][turn % 4];
  await node.unsupervised(async ({ ledger }) => {
    await node.spring({ site, when: "after", effect: "crash" });
    await ended(ledger);
    node.trap.set({ site: "open journal", when: "before", effect: "freeze" });
  });
  await cutPower([node], [], random, 0);
  return `a crash after ${site}, and the power goes at the next writer's first commit`;
}

/** Waits for the first node's writer to freeze in its trap. Then everything dies, and starts from what is left. */
async function cutPower(nodes, servers, random, survival) {
  await nodes[0].sprung();
  const pids = (await Promise.all(nodes.map((node) => node.pids()))).flatMap(Object.values);
  await Promise.all([kill(...pids), ...servers.map((server) => server.kill())]);
  for (const { durable, home } of nodes) {
    durable.losePower(() => random.chance(survival));
    // DuckDB writes from native code, out of the preload's sight, so its log loses a tail whether fsynced or not.
    const wal = `${home.database}.wal`;
    if (existsSync(wal)) truncateSync(wal, Math.floor(statSync(wal).size * random.fraction()));
    opened(home);
  }
  await Promise.all(servers.map((server) => server.start()));
  await Promise.all(nodes.map((node) => node.start()));
}
