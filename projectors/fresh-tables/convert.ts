// A signed answer must come out the same at every replay, even without ORDER BY. So it is given from a copy of the tables
// whose order and layout follow from the log alone, and not from the batches in which it was projected. The copy has the
// schema that the answer names, so that a column or a rule that was added since cannot make an honest answer look false.
import { renameSync } from "node:fs";
import type { Config } from "../../infra/config.js";
import { connectTo, type Database } from "../database.js";
import { llmReports } from "../tables/llm-calls.js";
import { schemaSql } from "../tables/schema.js";
import { earlierSchema } from "./schemas.js";

/** How a schema's tables are filled from today's, which are attached as `newer`. */
interface Conversion {
  readonly source: (table: string) => string;
  readonly value: (column: string) => string;
  /** What follows `FROM` a table of actions, and `FROM` the table of steps. Other tables are appended in log order. */
  readonly actionOrder: string;
  readonly stepOrder: string;
}

const current: Conversion = {
  source: (table) => table,
  value: (column) => `"${column}"`,
  actionOrder: "ORDER BY first_log_index",
  stepOrder: "ORDER BY log_index",
};

/**
 * Version 0.1.0 answered from the tables as it had written them, in transactions of 262,144 entries and slices of 2,048.
 * An action's row was written in the transaction of its key's last step. The keys that began and ended within one slice
 * came first, and then the others. These two numbers describe that version, and must never change.
 */
const released: Conversion = {
  source: (table) => (table === "llm_calls" ? llmReports.name : table),
  value: (column) => (column === "session_id" ? "coalesce(client_session_id, session_id)" : `"${column}"`),
  actionOrder: `
    JOIN (
      SELECT action_id, id_first, min(id_first) OVER same_key AS key_first, max(id_last) OVER same_key AS key_last,
        bool_or(is_waiting) OVER same_key OR key_first // 2048 <> key_last // 2048 AS is_late
      FROM (
        SELECT action_id, action_key, min(log_index) AS id_first, max(log_index) AS id_last,
          count(*) = 1 OR bool_and(phase IN ('requested', 'decided')) AS is_waiting
        FROM newer.internal.steps JOIN newer.main.events USING (log_index) GROUP BY ALL)
      WINDOW same_key AS (PARTITION BY action_key)
    ) USING (action_id)
    ORDER BY key_last // 262144, is_late, CASE WHEN is_late THEN key_first END, id_first, first_log_index`,
  stepOrder: `
    JOIN newer.main.events USING (log_index)
    ORDER BY min(log_index) OVER (PARTITION BY log_index // 2048, action_id), log_index`,
};

/** Replaces the closed database at `path` with one to sign or replay an answer from. `version` is today's unless given. */
export async function convertTables(
  path: string,
  version: string | undefined,
  settings: Config["sql"],
): Promise<Pick<Database, "instance" | "connection">> {
  const earlier = earlierSchema(version);
  const { source, value, actionOrder, stepOrder } = earlier ? released : current;
  renameSync(path, `${path}.current`);
  const { instance, connection } = await connectTo(path, settings);
  // With one thread, the order of rows and of floating-point sums is the same on every machine.
  await connection.run(`SET threads = 1; ${earlier ?? schemaSql}`);
  const tables = await connection.runAndReadAll(`
    SELECT schema_name, table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()
    SEMI JOIN duckdb_tables() USING (table_oid) GROUP BY ALL ORDER BY ALL`);
  await connection.run(`ATTACH '${path.replaceAll("'", "''")}.current' AS newer (READ_ONLY)`);
  for (const [schema, table, names] of tables.getRowsJS()) {
    const columns = [names].flat().map(String);
    const order = table === "steps" ? stepOrder : columns.includes("first_log_index") ? actionOrder : "ORDER BY rowid";
    await connection.run(
      `INSERT INTO ${schema}.${table} SELECT ${columns.map(value)} FROM newer.${schema}.${source(String(table))} ${order}`,
    );
  }
  await connection.run("DETACH newer");
  return { instance, connection };
}
