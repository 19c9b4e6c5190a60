import type { Config } from "../infra/config.js";
import type { SignedLog } from "../ledger/log/open.js";
import type { Entry } from "../proto/entry.js";
import { LedgerError } from "../proto/errors.js";
import { type Database, openDatabase } from "./database.js";
import { usualBatches } from "./projection.js";
import { tables } from "./tables/schema.js";

/** Builds the tables for some entries in a new database, from the log itself. The caller closes it. */
export async function projectFreshTables(
  path: string,
  signed: Pick<SignedLog, "log" | "checkpoint">,
  indexes: Iterable<number>,
  settings: Config["sql"],
  batches = usualBatches,
): Promise<Database> {
  const { log, checkpoint } = signed;
  const database = await openDatabase(path, signed, settings);
  database.projection.batches = batches;
  try {
    const batch: number[] = [];
    function* takeBatch(): Generator<Entry> {
      for (const index of batch.splice(0)) yield log.entry(index);
    }
    for (const index of indexes) {
      if (batch.push(index) === batches.transactionEntries)
        await database.projection.apply(log, takeBatch(), index + 1);
    }
    await database.projection.apply(log, takeBatch(), checkpoint.size);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Writes one table as a file. */
export async function copyTable(
  { connection }: Database,
  table: string,
  format: "parquet" | "json",
  path: string,
): Promise<void> {
  const found = tables.find(({ name }) => name === table);
  if (!found) {
    throw new LedgerError(
      "usage",
      `there is no table ${JSON.stringify(table)}. Choose one of ${tables.map(({ name }) => name).join(", ")}.`,
    );
  }
  const options =
    format === "json" ? "FORMAT json, COMPRESSION none, TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%S.%fZ'" : "FORMAT parquet";
  const order = "rowOfAction" in found ? "ORDER BY first_log_index" : "";
  await connection.run(`COPY (FROM ${table} ${order}) TO '${path.replaceAll("'", "''")}' (${options})`);
}
