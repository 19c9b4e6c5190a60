import { loadConfig } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { openEvidence } from "../../ledger/evidence.js";
import { readPublished } from "../../ledger/keys/published.js";
import { toBase64 } from "../../proto/base64.js";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import { detailsCatalog } from "../details/schema.js";
import { askSql } from "../sql/client.js";
import type { Rows } from "../sql/query.js";
import { tables } from "../tables/schema.js";
import { answerOnFreshTables } from "./client.js";

/** Rows are compared in at most this many runs for each table, so a small log's fault is placed exactly. */
const maxRuns = 4096;
const definitionsKey = "definitions null";
const remedy = 'The log is not affected. Run "ledger rebuild"';

/** Throws unless evidence.duckdb holds exactly what the log gives. Returns what was checked, in words. */
export async function compareProjections(home: Home): Promise<string> {
  const width = Math.max(1, Math.ceil(readPublished(home).size / maxRuns));
  const sql = digestsSql(width);
  const live = digestsOf(
    await askSql(home, { sql }).catch((error: unknown) => {
      if (!hasCode(error, "sql_invalid", "home_invalid")) throw error;
      throw new LedgerError("tampered", `evidence.duckdb is not as it was made (${messageOf(error)}). ${remedy}.`);
    }),
  );
  // The tables may be moving on, so the one query that read them also read how far they had got.
  const size = Number(live.get("cursor 0"));
  const { log, checkpoint } = openEvidence(home);
  if (!(size <= log.size)) throw new LedgerError("tampered", `evidence.duckdb is ahead of the log. ${remedy}.`);
  const settings = loadConfig(home).sql;
  const onFreshTables = async (size: number, reopened: boolean): Promise<Map<string, unknown>> => {
    const tree = { origin: checkpoint.origin, size, root: toBase64(log.rootAt(size)) };
    return digestsOf(await answerOnFreshTables({ path: home.root, tree, sql, settings, repeatable: false, reopened }));
  };
  const fresh = await onFreshTables(size, false);
  // DuckDB spells a view's text another way once it has read the view back from its file.
  if (live.get(definitionsKey) !== fresh.get(definitionsKey))
    fresh.set(definitionsKey, (await onFreshTables(0, true)).get(definitionsKey));

  const differing = [...new Set([...fresh.keys(), ...live.keys()])].filter((key) => live.get(key) !== fresh.get(key));
  if (differing.length === 0) return `every row of evidence.duckdb is what the log's first ${size} entries give`;
  const places = differing.slice(0, 5).map((key) => placeOf(key, width));
  const more = differing.length > places.length ? `, and ${differing.length - places.length} more` : "";
  throw new LedgerError("tampered", `evidence.duckdb differs from the log in ${places.join(", ")}${more}. ${remedy}.`);
}

/** Functions are named in full, because a macro planted in the file could otherwise stand in for one. */
function digestsSql(width: number): string {
  const digests = (name: string, run: string, rows: string): string => `
    SELECT '${name}', run, system.main.sha256(system.main.string_agg(digest, '' ORDER BY digest))
    FROM (SELECT ${run} AS run, system.main.sha256(system.main.to_json(whole_row)) AS digest FROM ${rows} AS whole_row)
    GROUP BY run`;
  const ofTables = tables.flatMap((table) => {
    if ("select" in table) return [];
    const index = "rowOfAction" in table ? "first_log_index" : "log_index" in table.columns ? "log_index" : undefined;
    return digests(table.name, index ? `system.main.divide(${index}, ${width})` : "NULL", table.name);
  });
  const definitions = `(
    SELECT sql FROM system.main.duckdb_tables() WHERE database_name <> '${detailsCatalog}' UNION ALL
    SELECT sql FROM system.main.duckdb_views() WHERE NOT internal AND database_name <> '${detailsCatalog}' UNION ALL
    SELECT function_name FROM system.main.duckdb_functions() WHERE NOT internal)`;
  return [
    "SELECT 'cursor', 0, size::VARCHAR FROM internal.cursor",
    digests("definitions", "NULL", definitions),
    digests("internal.steps", `system.main.divide(log_index, ${width})`, "internal.steps"),
    ...ofTables,
  ].join(" UNION ALL ");
}

function digestsOf({ rows }: Rows): Map<string, unknown> {
  return new Map(rows.map(([table, run, digest]) => [`${table} ${run}`, digest]));
}

function placeOf(key: string, width: number): string {
  const [table, run] = key.split(" ");
  if (key === definitionsKey) return "the definitions of its tables, views or macros";
  const first = Number(run) * width;
  if (Number.isNaN(first)) return `the table ${table}`;
  return `the table ${table} at ${width === 1 ? `entry ${first}` : `entries ${first} to ${first + width - 1}`}`;
}
