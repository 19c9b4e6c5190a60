import { cpSync, existsSync, renameSync, rmSync } from "node:fs";
import { kill } from "../processes.mjs";

export async function deleteStore({ rig, turn }) {
  return withBrokerDead(rig, turn, (store) => rmSync(store, { recursive: true, force: true }));
}

/** The store is copied at one crash, and put back at a later one. */
export async function rollBackStore({ rig, turn }) {
  await withBrokerDead(rig, turn, (store) => existsSync(store) && cpSync(store, `${store}.old`, { recursive: true }));
  await rig.load.progress();
  return withBrokerDead(rig, turn, (store) => {
    rmSync(store, { recursive: true, force: true });
    if (existsSync(`${store}.old`)) renameSync(`${store}.old`, store);
  });
}

async function withBrokerDead({ leader, servers }, turn, change) {
  if (servers.length === 0) {
    await leader.unsupervised(async ({ nats }) => {
      await kill(nats);
      change(leader.home.nats);
    });
    return "the home's own";
  }
  const chosen = turn % 2 === 0 ? servers : [servers[turn % servers.length]];
  await Promise.all(chosen.map((server) => server.kill()));
  for (const { store } of chosen) change(store);
  await Promise.all(chosen.map((server) => server.start()));
  return chosen.map(({ name }) => name).join(", ");
}
