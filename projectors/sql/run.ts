import type { DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import type { Config } from "../../infra/config.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { requireReadOnly } from "./guard.js";
import type { Cell, Query, Rows } from "./query.js";
import { toJson } from "./values.js";

/** The schemas in which a query's tables are looked up, where they are not only the log's. */
type Reachable = { readonly searchPath?: string | undefined };

/**
 * Runs one read-only query within the time and memory limits. Some queries ignore an interrupt; the
 * only way to stop those is to end the process, which is what `onStuck` must do once it has replied.
 */
export async function runQuery(
  instance: DuckDBInstance,
  query: Query & Reachable,
  limits: Config["sql"],
  onStuck: () => void,
  cancel?: AbortSignal,
): Promise<Rows> {
  const connection = await instance.connect();
  const deadline = Date.now() + limits.timeoutSeconds * 1000;
  const maxBytes = process.memoryUsage.rss() + 2 * limits.memoryMegabytes * 1024 * 1024;
  let exceeded: { error: LedgerError; at: number } | undefined;
  let watch: NodeJS.Timeout | undefined;

  const stuck = new Promise<never>((_, reject) => {
    watch = setInterval(() => {
      if (Date.now() > deadline)
        exceeded ??= overLimit(`the time limit of ${limits.timeoutSeconds} seconds`, "timeoutSeconds");
      if (process.memoryUsage.rss() > maxBytes) exceeded ??= overLimit("the memory limit", "memoryMegabytes");
      if (exceeded || cancel?.aborted) connection.interrupt();
      if (!exceeded || Date.now() - exceeded.at < 1000) return;
      reject(exceeded.error);
      onStuck();
    }, 50);
  });
  try {
    return await Promise.race([read(connection, query).finally(() => connection.closeSync()), stuck]);
  } catch (error) {
    throw exceeded?.error ?? explained(error);
  } finally {
    clearInterval(watch);
  }
}

async function read(connection: DuckDBConnection, query: Query & Reachable): Promise<Rows> {
  const { sql, parameters = [], maxMegabytes = 128, searchPath } = query;
  if (searchPath) await connection.run(`SET search_path = '${searchPath}'`);
  await connection.run("BEGIN TRANSACTION READ ONLY");
  await requireReadOnly(connection, sql);
  // A streamed result would end in silence at an error or an interrupt, so it is made whole first.
  const result = await connection.run(sql, parameters.length > 0 ? [...parameters] : undefined);
  const rows: Cell[][] = [];
  let bytes = 0;
  for (let chunk = await result.fetchChunk(); chunk?.rowCount; chunk = await result.fetchChunk()) {
    const converted = chunk.convertRows(toJson);
    bytes += JSON.stringify(converted).length;
    if (bytes > maxMegabytes * 1024 * 1024) {
      throw new LedgerError(
        "sql_limit",
        `the result is over ${maxMegabytes} MiB. Add a LIMIT, or use "ledger export --format parquet".`,
      );
    }
    rows.push(...converted);
  }
  return { columns: result.deduplicatedColumnNames(), rows };
}

function overLimit(limit: string, setting: string): { error: LedgerError; at: number } {
  return {
    error: new LedgerError(
      "sql_limit",
      `the query ran past ${limit}. Narrow it, or raise sql.${setting} in config.yaml.`,
    ),
    at: Date.now(),
  };
}

export function explained(error: unknown): LedgerError {
  if (error instanceof LedgerError) return error;
  const message = messageOf(error).trim();
  if (message.includes("Out of Memory")) return overLimit("the memory limit", "memoryMegabytes").error;
  if (message.includes("Permission Error"))
    return new LedgerError("sql_refused", "SQL here reaches no file or network. Query the tables.");
  if (/Corrupt|invalidated/.test(message))
    return new LedgerError(
      "home_invalid",
      'evidence.duckdb is damaged. The log is not affected; run "ledger rebuild".',
    );
  return new LedgerError("sql_invalid", message);
}
