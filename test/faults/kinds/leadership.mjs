import { readPublished } from "../../../dist/ledger/keys/published.js";
import { hasEnded, kill, signal, until } from "../processes.mjs";

export async function promoteOverDeadLeader({ rig }) {
  await rig.leader.unsupervised(async ({ ledger }) => {
    await kill(ledger);
    await rig.promote();
    await rig.load.progress();
  });
  await rig.rejoin();
  return "the old leader restarts";
}

export async function wakeLeader({ rig, checks }) {
  await whilePaused(rig.leader, async () => {
    await rig.promote();
    await rig.load.progress();
  });
  checks.noFork();
  await rig.rejoin();
  return "it hears of the promotion as it wakes";
}

/** The old leader hears nothing of the new one, and is told to sign without its standby. Only the fence is left. */
export async function wakeUnawareLeader({ rig, checks }) {
  const old = rig.leader;
  const { ledger } = await old.pids();
  signal(ledger, "SIGSTOP");
  for (const link of old.links) link.reset();
  await rig.promote();
  await rig.load.progress();
  let dropping;
  await whilePaused(rig.leader, async () => {
    const { size } = readPublished(old.home);
    dropping = old.run("cluster", "drop-standby").catch(() => {});
    signal(ledger, "SIGCONT");
    // One commit may have been confirmed before the pause, and is rightly signed.
    const signsAlone = async () => {
      const state = await old.state();
      return state?.role === "leader" && !state.standby && state.size > size;
    };
    await until("the old leader to stop or to sign", async () => hasEnded(ledger) || (await signsAlone()));
    checks.noFork();
  });
  await dropping;
  await rig.load.progress();
  await rig.rejoin();
  return "it hears nothing, and its standby is dropped";
}

async function whilePaused(node, work) {
  const { ledger } = await node.pids();
  signal(ledger, "SIGSTOP");
  try {
    await work();
  } finally {
    signal(ledger, "SIGCONT");
  }
}
