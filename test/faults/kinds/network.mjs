import { setTimeout as sleep } from "node:timers/promises";

export async function partitionProducers({ rig, random }) {
  const doors = rig.nodes.map(({ door }) => door);
  return `from every bridge, ${await partition(doors, random, () => sleep(random.between(200, 2000)))}`;
}

export async function partitionNode({ rig, random, turn }) {
  const node = rig.nodes[turn % 2];
  const how = await partition(node.links, random, () => sleep(random.between(500, 4000)));
  return `the ${node === rig.leader ? "leader" : "standby"} from every server, ${how}`;
}

/** Its clients stay with it, so they see a broker that answers and cannot commit. The longer cuts outlast an election. */
export async function partitionServer({ rig, random, turn }) {
  const server = rig.servers[turn % rig.servers.length];
  const how = await partition(server.routes, random, () => sleep(random.between(1000, 10_000)));
  return `${server.name} from the other servers, ${how}`;
}

/** The standby is promoted while the old leader runs on, cut off. */
export async function promoteAcrossPartition({ rig, random, checks }) {
  const how = await partition(rig.leader.links, random, async () => {
    await rig.promote();
    await rig.load.progress();
  });
  checks.noFork();
  await rig.rejoin();
  return how;
}

export async function partition(relays, random, meanwhile) {
  const drops = random.chance(0.5);
  for (const relay of relays) relay.silence();
  await meanwhile();
  for (const relay of relays) {
    if (drops) relay.reset();
    relay.heal();
  }
  return drops ? "what was in flight is dropped" : "what was in flight arrives late";
}
