// A signed answer names the schema that it was given under. It is replayed against those tables and views, so that a
// column or a rule that was added since cannot make an honest answer look false.
import { renameSync } from "node:fs";
import type { Config } from "../../infra/config.js";
import { connectTo, type Database } from "../database.js";
import { llmReports } from "../tables/llm-calls.js";

/** Replaces the closed database at `path` with one that has the same rows, in the same order, under `schemaSql`. */
export async function convertTables(
  path: string,
  schemaSql: string,
  settings: Config["sql"],
): Promise<Pick<Database, "instance" | "connection">> {
  renameSync(path, `${path}.current`);
  const { instance, connection } = await connectTo(path, settings);
  await connection.run(schemaSql);
  const tables = await connection.runAndReadAll(`
    SELECT schema_name, table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()
    SEMI JOIN duckdb_tables() USING (table_oid) GROUP BY ALL`);
  await connection.run(`ATTACH '${path.replaceAll("'", "''")}.current' AS newer (READ_ONLY)`);
  for (const [schema, table, names] of tables.getRowsJS()) {
    const columns = [names].flat().map((name) => `"${name}"`);
    const values = columns.map((name) => (name === '"session_id"' ? "coalesce(client_session_id, session_id)" : name));
    const source = table === "llm_calls" ? llmReports.name : table;
    await connection.run(`INSERT INTO ${schema}.${table} SELECT ${values.join(", ")} FROM newer.${schema}.${source}`);
  }
  await connection.run("DETACH newer");
  return { instance, connection };
}
