// Running a query twice cannot show that it reads today's date, and an honest answer would then fail its replay.
import type { DuckDBConnection } from "@duckdb/node-api";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { tables } from "../tables/schema.js";

/** These read the clock or the machine, though DuckDB does not mark them so. */
const unmarked =
  "age current_date current_time current_timestamp localtime localtimestamp current_localtime current_localtimestamp current_setting";

/** Throws if a valid query, or a view or a macro that it uses, depends on anything but the tables. */
export async function requireRepeatable(connection: DuckDBConnection, sql: string): Promise<void> {
  const read = async (query: string, ...values: string[]): Promise<string[][]> =>
    (await connection.runAndReadAll(query, values)).getRows().map((row) => row.map(String));
  const marked = await read("SELECT function_name FROM duckdb_functions() WHERE stability <> 'CONSISTENT'");
  const unsteady = new Set([...unmarked.split(" "), ...marked.flat()]);
  // It is marked only so that it is not evaluated early.
  unsteady.delete("error");
  const definitions = [
    ...(await read(
      "SELECT function_name, 'SELECT ' || macro_definition FROM duckdb_functions() WHERE function_type = 'macro'",
    )),
    ...tables.flatMap((table) => ("select" in table ? [[table.name, table.select]] : [])),
  ];

  // A map's iterator also visits what is added on the way.
  const reached = new Map([[sql, ""]]);
  for (const [text, through] of reached) {
    const [[tree = "null"] = []] = await read("SELECT json_serialize_sql($1::VARCHAR)", text);
    for (const name of namesIn(JSON.parse(tree))) {
      if (unsteady.has(name)) throw unrepeatable(`it uses ${name}${through && `, through ${through}`}`);
      for (const [defined, definition = ""] of definitions)
        if (defined === name && !reached.has(definition)) reached.set(definition, through || name);
    }
  }
}

export function unrepeatable(cause: string): LedgerError {
  return new LedgerError(
    "sql_unrepeatable",
    `nobody could replay this query: ${cause}. Write times as literals, and leave out what is random.`,
  );
}

/** The functions and tables that a parsed query names. `current_date` and its like are parsed as columns. */
function* namesIn(node: unknown): Generator<string> {
  if (typeof node !== "object" || node === null) return;
  if (isObject(node)) {
    const column = node.class === "COLUMN_REF" ? String(node.column_names) : "";
    const name = node.function_name ?? node.table_name ?? (/^(current_|localtime)/i.test(column) ? column : undefined);
    // With two arguments, `age` is a plain difference.
    const isDifference = name === "age" && Array.isArray(node.children) && node.children.length === 2;
    if (typeof name === "string" && !isDifference) yield name.toLowerCase();
  }
  for (const child of Object.values(node)) yield* namesIn(child);
}
