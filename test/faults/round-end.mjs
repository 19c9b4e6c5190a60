// The slower checks, made once for each rig.
import { jetstreamManager } from "@nats-io/jetstream";
import { brokerOf } from "../../dist/cli/services/connect.js";
import { subjects } from "../../dist/proto/subjects.js";
import { opened, Violation } from "./checks.mjs";
import { sites } from "./disk/sites.mjs";
import { until } from "./processes.mjs";

export async function checkRoundEnd({ nodes, leader }) {
  for (const node of nodes) {
    await node.run("verify", "--all", "--projections").catch(({ stdout, stderr }) => {
      throw new Violation(`damaged: ${stdout}${stderr}`);
    });
    const unlisted = node.trap.passedSites().find((site) => !sites.includes(site));
    if (unlisted) throw new Error(`the writer does "${unlisted}", which disk/sites.mjs does not list`);
  }
  await requireSubjects(leader);
}

/** Subscribers must find entry n as message n + 1. */
async function requireSubjects({ home, env }) {
  const { log } = opened(home);
  const connection = await brokerOf(home, env.LEDGER_NATS_URL ?? `nats://127.0.0.1:${env.LEDGER_NATS_PORT}`)("out");
  try {
    const manager = await jetstreamManager(connection, { checkAPI: false });
    let read = 0;
    await until("the event subjects to hold the whole log", async () => {
      const batch = await manager
        .jetstream()
        .consumers.get(subjects.stream, { opt_start_seq: read + 1 })
        .then((consumer) => consumer.fetch({ max_messages: log.size - read, expires: 5000 }))
        .catch(() => []);
      for await (const { seq, data } of batch) {
        if (seq !== read + 1 || !Buffer.from(data).equals(log.leaf(read)))
          throw new Violation(`misdelivered: message ${seq} of ${subjects.stream} came in place of entry ${read}`);
        read += 1;
      }
      return read === log.size;
    });
  } finally {
    await connection.close();
  }
}
