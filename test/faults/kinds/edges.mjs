import { setTimeout as sleep } from "node:timers/promises";
import { Violation } from "../checks.mjs";
import { partition } from "./network.mjs";

/** Nobody starts it again but its hook. */
export async function killEdge({ rig, turn }) {
  await rig.edges[turn % rig.edges.length].kill();
  return "its hook starts it again";
}

/** Decisions must go on meanwhile, and every other time through a kill as well. */
export async function partitionEdges({ rig, random, turn }) {
  const progress = () => Promise.all(rig.edges.map((edge) => edge.progress(random.between(2, 8))));
  const how = await partition([rig.teamDoor], random, async () => {
    await progress();
    if (turn % 2 === 1) return;
    await sleep(random.between(0, 200));
    await random.pick(rig.edges).kill();
    await progress();
  });
  return `${turn % 2 === 1 ? "from the server" : "from the server, and one is killed"}, ${how}`;
}

/** In turn: with the server away, with the server in reach, and with the edge killed before there is room again. */
export async function fillEdgeDisk({ rig, random, turn }) {
  const edge = random.pick(rig.edges);
  async function answers() {
    const before = await edge.pids();
    await edge.progress(6, () => true);
    if ((await edge.pids()).join() !== before.join()) throw new Violation("crashed: a full disk ended an edge");
  }
  const variants = {
    "and the server is away": () => partition([rig.teamDoor], random, answers),
    "and the server is in reach": answers,
    "and the edge is killed": () => answers().then(() => edge.kill()),
  };
  const [name, work] = Object.entries(variants)[turn % 3];
  await edge.withFullDisk(work);
  return name;
}
