// The process behind answerOnFreshTables: process.js <scratch folder>. It takes one job, replies, and is killed.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { version } from "@duckdb/node-api";
import { openCopy } from "../../ledger/bundle/replay.js";
import { upTo } from "../../ledger/bundle/select.js";
import { LedgerError } from "../../proto/errors.js";
import { refused } from "../../proto/receipt.js";
import { lockDown, openDatabase } from "../database.js";
import { reachOf } from "../details/reach.js";
import { lowerPriority } from "../priority.js";
import { projectFreshTables } from "../snapshot.js";
import { type EncodedRows, runQuery } from "../sql/run.js";
import type { FreshTablesJob, FreshTablesReply } from "./client.js";
import { convertTables } from "./convert.js";
import { requireRepeatable, unrepeatable } from "./repeatable.js";

const scratch = process.argv[2] ?? "";

async function answer({
  path,
  tree,
  sql,
  settings,
  repeatable,
  schema,
  reopened,
}: FreshTablesJob): Promise<FreshTablesReply> {
  const signed = openCopy(path, tree);
  const file = join(scratch, "evidence.duckdb");
  const projected = await projectFreshTables(file, signed, upTo(tree.size), settings);
  if (repeatable || reopened) projected.close();
  const reopen = reopened ? openDatabase(file, signed, settings) : projected;
  const database = await (repeatable ? convertTables(file, schema, settings) : reopen);
  if (repeatable && (await reachOf(database.instance, sql)) === "rows")
    throw new LedgerError(
      "sql_unrepeatable",
      'nobody could replay this query from the log: it reads details, which are in the vault. Use "ledger export" for those.',
    );
  await lockDown(database);
  const run = (): Promise<EncodedRows> => runQuery(database.instance, { sql }, settings, () => {});
  const rows = await run();
  if (repeatable) {
    await requireRepeatable(database.connection, sql);
    if (!isDeepStrictEqual(await run(), rows)) throw unrepeatable("two runs of it gave different answers");
  }
  return { ...rows, duckdb: version() };
}

lowerPriority();
// A command that was interrupted cannot remove the scratch folder, so this process does.
process
  .on("SIGINT", () => {})
  .once("disconnect", () => {
    rmSync(scratch, { recursive: true, force: true });
    process.kill(process.pid, "SIGKILL");
  });
process.once("message", async (job: FreshTablesJob) => process.send?.(await answer(job).catch(refused)));
