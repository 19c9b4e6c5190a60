import { hash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { upTo } from "../../ledger/bundle/select.js";
import { WrittenLog } from "../../test/support/written-log.js";
import { type Batches, usualBatches } from "../projection.js";
import { projectFreshTables } from "../snapshot.js";
import { convertTables } from "./convert.js";

const folder = mkdtempSync(join(tmpdir(), "ledger-convert-"));
const settings = { timeoutSeconds: 30, memoryMegabytes: 1024 };
const otherBatches = { transactionEntries: 1500, sliceEntries: 7 };
let written: WrittenLog;

/** Tidy actions, among others that stay open, end much later, or have steps from two agents. */
beforeAll(async () => {
  written = await WrittenLog.open(join(folder, "home"));
  const phases = ["requested", "requested", "completed", "failed", "note"] as const;
  for (let place = 0; place < 1600; place += 1) {
    const [a = 0, b = 0, c = 0, d = 0] = hash("sha256", String(place), "buffer");
    const id = a < 32 ? `tidy${Math.max(0, place - b)}` : `far${(a * 256 + b) % 900}`;
    written.action(`tidy${place}`).action(id, [phases[c % 5]!], d < 200 ? "worker" : "other");
  }
  await written.commit();
});
afterAll(() => rmSync(folder, { recursive: true }));

async function answers(batches: Batches, schema: string | undefined, queries: string[]): Promise<string[]> {
  const path = join(mkdtempSync(join(folder, "tables-")), "evidence.duckdb");
  const { store } = written;
  (await projectFreshTables(path, store, upTo(store.log.size), settings, batches)).close();
  const { instance, connection } = await convertTables(path, schema, settings);
  const digests = [];
  for (const sql of queries) {
    const rows = (await connection.runAndReadAll(sql)).getRowsJson();
    digests.push(`${rows.length} ${hash("sha256", JSON.stringify(rows)).slice(0, 16)}`);
  }
  connection.closeSync();
  instance.closeSync();
  return digests;
}

test("a query with no ORDER BY gets the same signed answer whatever the batch sizes", async () => {
  const queries = [
    "SELECT rowid, * FROM actions",
    "FROM events",
    "FROM sessions",
    "SELECT verdict, state, list(action_id), sum(1 / (first_log_index + 0.1)) FROM actions GROUP BY ALL",
    "SELECT event_id, verdict FROM events JOIN actions USING (agent, action_id) LIMIT 3000",
  ];
  expect(await answers(otherBatches, undefined, queries)).toEqual(await answers(usualBatches, undefined, queries));
});

test("under the schema of version 0.1.0, rows come in the order that it gave them", async () => {
  const queries = ["SELECT first_log_index, action_id, agent, verdict FROM actions", "FROM internal.steps"];
  // What version 0.1.0 itself answers for this log.
  const released = ["2403 7fc99793845b4e3a", "4216 12db079ec6b70c07"];
  expect(await answers(otherBatches, "1-967b02cd1be2", queries)).toEqual(released);
});
