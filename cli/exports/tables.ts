import { renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadConfig } from "../../infra/config.js";
import { selectEntries } from "../../ledger/bundle/select.js";
import { copyTable, projectFreshTables } from "../../projectors/snapshot.js";
import type { Exporter } from "./job.js";

/** A snapshot is built from the log, so it neither waits for the running tables nor trusts them. */
export function exportTables(format: "duckdb" | "parquet" | "json"): Exporter {
  return async ({ home, evidence, question, path, table = "events" }) => {
    // DuckDB names a database after its file, and some names would clash with a schema.
    const scratch = join(dirname(path), "ledger_snapshot.db");
    const database = await projectFreshTables(
      scratch,
      evidence,
      selectEntries(evidence, question, evidence.checkpoint.size),
      loadConfig(home).sql,
    );
    let entries: number;
    try {
      entries = Number((await database.connection.runAndReadAll("SELECT count(*) FROM events")).value(0, 0));
      if (format === "duckdb") await database.connection.run("DROP SCHEMA internal CASCADE; CHECKPOINT");
      else await copyTable(database, table, format, path);
    } finally {
      database.close();
    }
    if (format === "duckdb") renameSync(scratch, path);
    return entries;
  };
}
