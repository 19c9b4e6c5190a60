import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openIntents } from "evidence-ledger/intents";
import { simulatedGitHub, simulateVendor } from "evidence-ledger/intents/harness";
import { median } from "../bench.mjs";

const runs = 300;

/** @param {() => Promise<unknown>} work */
async function medianMillis(work) {
  const times = [];
  for (let run = 0; run < runs; run += 1) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const { home } = await bench.ledger().up();
  const github = await simulateVendor(simulatedGitHub());
  const provider = { type: "github", url: github.url, credential: "secret://runtime/github", repository: "acme/app" };
  const grants = [{ actors: ["bench"], capabilities: ["work.create"] }];
  writeFileSync(join(home, "intents.yaml"), JSON.stringify({ providers: [provider], grants }));
  writeFileSync(join(home, ".env"), `RUNTIME_SECRET_RUNTIME_GITHUB=${github.token}`);
  const intents = await openIntents({ home });

  const input = { title: "Fix the build" };
  const post = { method: "POST", headers: { authorization: `Bearer ${github.token}` }, body: JSON.stringify(input) };
  const bare = await medianMillis(async () => (await fetch(`${github.url}/repos/acme/app/issues`, post)).json());
  const proved = await medianMillis(() => intents.execute({ capability: "work.create", actor: "bench", input }));
  await Promise.all([intents.close(), github.close()]);
  if (github.effects !== 2 * runs) throw new Error(`the vendor counted ${github.effects} effects`);

  const baseline = { name: "`fetch` to the same simulator", value: bare };
  return [{ name: "One intent, with both of its receipts", value: proved, unit: "ms", baseline }];
}
