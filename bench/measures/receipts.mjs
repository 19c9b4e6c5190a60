import { publishActions } from "../load.mjs";

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const baseline = { name: "Tessera", value: bench.tessera().perSecond };
  const ledger = await bench.ledger().up("--only", "ingest,ledger");
  const value = await publishActions(ledger, 0, 250_000);
  return [{ name: "Receipts, protobuf frames over NATS", value, unit: "a second", baseline, atLeast: 1.25 }];
}
