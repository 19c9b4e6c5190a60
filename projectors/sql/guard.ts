import type { DuckDBConnection } from "@duckdb/node-api";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";

/** Some table functions change the database although they are a SELECT, so only these are allowed. */
const tableFunctions = new Set(
  "range generate_series unnest json_each json_tree duckdb_tables duckdb_views duckdb_columns duckdb_functions pragma_table_info".split(
    " ",
  ),
);

/** Throws unless `query` is one SELECT that only reads tables. DuckDB's own parser decides, and its tree is returned. */
export async function requireReadOnly(connection: DuckDBConnection, query: string): Promise<unknown> {
  if (query.includes("\0"))
    throw new LedgerError("sql_invalid", "the query holds a NUL character. Write it as chr(0).");
  const [[tree] = []] = (await connection.runAndReadAll("SELECT json_serialize_sql($1::VARCHAR)", [query])).getRows();
  const parsed: unknown = JSON.parse(String(tree));
  if (isObject(parsed) && parsed.error_type === "parser")
    throw new LedgerError(
      "sql_invalid",
      `${parsed.error_message}${placeIn(query, parsed.position)}. Correct the query.`,
    );
  if (isObject(parsed) && Array.isArray(parsed.statements) && parsed.statements.length === 0)
    throw new LedgerError("sql_invalid", 'the query is empty. Send one SELECT; "SHOW TABLES" lists the tables.');
  if (!isObject(parsed) || !Array.isArray(parsed.statements) || parsed.statements.length !== 1) {
    throw new LedgerError(
      "sql_refused",
      'SQL here is read-only. Send exactly one SELECT, or take a copy with "ledger export --format duckdb".',
    );
  }
  checkTableFunctions(parsed);
  return parsed;
}

/** DuckDB counts a position in code points. */
function placeIn(query: string, position: unknown): string {
  if (position === undefined || !query.trim().includes("\n")) return "";
  const before = [...query.trimEnd()].slice(0, Number(position));
  return `, on line ${before.filter((character) => character === "\n").length + 1}`;
}

function checkTableFunctions(node: unknown): void {
  if (typeof node !== "object" || node === null) return;
  if (isObject(node) && node.type === "TABLE_FUNCTION") {
    const name = isObject(node.function) ? String(node.function.function_name) : "";
    if (!tableFunctions.has(name.toLowerCase())) {
      const allowed = [...tableFunctions].join(", ");
      throw new LedgerError(
        "sql_refused",
        `the table function ${name} is not allowed: SQL here reaches no file or network. These are: ${allowed}.`,
      );
    }
  }
  for (const child of Object.values(node)) checkTableFunctions(child);
}
