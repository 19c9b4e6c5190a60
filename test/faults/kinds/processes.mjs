import { ended, kill } from "../processes.mjs";

export async function killProcess({ rig, turn }) {
  const names = ["ledger", "ingest", "projectors", "up", ...(rig.standby ? [] : ["nats"])];
  const name = names[turn % names.length];
  const node = rig.nodes[Math.floor(turn / names.length) % rig.nodes.length];
  const pids = await node.pids();
  await kill(pids[name]);
  if (name === "up") {
    await ended(...Object.values(pids));
    await node.start();
  }
  return `${name} of the ${node === rig.leader ? "leader" : "standby"}`;
}

/** Receipts must come from the other two before it returns. */
export async function killServer({ rig, turn }) {
  const server = rig.servers[turn % rig.servers.length];
  await server.kill();
  await rig.load.progress();
  await server.start();
  return server.name;
}
