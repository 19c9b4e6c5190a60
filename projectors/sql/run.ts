import type { DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import type { Config } from "../../infra/config.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { requireReadOnly } from "./guard.js";
import { freeResults, killAbove, memoryLimits, residentMegabytes } from "./memory.js";
import { cancelled, type Query } from "./query.js";
import { toJson } from "./values.js";

/** `searchPath` lists the schemas of a query that may read details. Without it, a query finds only the log's tables. */
type Reachable = { readonly searchPath?: string | undefined };

/** A query's result. As objects its rows could take ten times the memory, so they are the pieces of a JSON array. */
export interface EncodedRows {
  readonly columns: readonly string[];
  readonly json: readonly Uint8Array[];
}

const lookMillis = 10;
/** An error can quote a value of any size. */
const longestMessage = 4000;

/**
 * Runs one read-only query within the time and memory limits. Some queries ignore an interrupt, or leave memory that is
 * never given back. The only cure is to end the process, which is what `endProcess` must do once it has replied.
 */
export async function runQuery(
  instance: DuckDBInstance,
  query: Query & Reachable,
  limits: Config["sql"],
  endProcess: () => void,
  cancel?: AbortSignal,
): Promise<EncodedRows> {
  const connection = await instance.connect();
  const memory = memoryLimits(limits);
  const stopGuard = await killAbove(memory.kill);
  const [startedAt, residentBefore] = [Date.now(), residentMegabytes()];
  let exceeded: { error: LedgerError; at: number } | undefined;
  let isStuck = false;
  let watch: NodeJS.Timeout | undefined;

  const stuck = new Promise<never>((_, reject) => {
    watch = setInterval(() => {
      if (Date.now() - startedAt > limits.timeoutSeconds * 1000)
        exceeded ??= overLimit(`the time limit of ${limits.timeoutSeconds} seconds`, "timeoutSeconds");
      if (residentMegabytes() > memory.interrupt) exceeded ??= overLimit("the memory limit", "memoryMegabytes");
      if (exceeded || cancel?.aborted) connection.interrupt();
      if (!exceeded || Date.now() - exceeded.at < 1000) return;
      isStuck = true;
      reject(exceeded.error);
    }, lookMillis);
  });
  const reading = read(connection, query, () => exceeded !== undefined).finally(() => connection.closeSync());
  try {
    return await Promise.race([reading, stuck]);
  } catch (error) {
    throw exceeded?.error ?? explained(error);
  } finally {
    clearInterval(watch);
    if (residentMegabytes() - residentBefore > 64) await freeResults();
    if (isStuck || (exceeded && residentMegabytes() > (residentBefore + memory.interrupt) / 2)) endProcess();
    // A query that is stuck may still be growing, so its guard stays.
    void reading.catch(() => {}).then(stopGuard);
  }
}

async function read(
  connection: DuckDBConnection,
  query: Query & Reachable,
  isOverLimit: () => boolean,
): Promise<EncodedRows> {
  const { sql, parameters = [], maxMegabytes = 128, searchPath } = query;
  if (searchPath) await connection.run(`SET search_path = '${searchPath}'`);
  await connection.run("BEGIN TRANSACTION READ ONLY");
  await requireReadOnly(connection, sql);
  // A streamed result would end in silence at an error or an interrupt, so it is made whole first.
  const result = await connection.run(sql, parameters.length > 0 ? [...parameters] : undefined);
  const columns = result.deduplicatedColumnNames();
  const maxBytes = maxMegabytes * 1024 * 1024;
  if (query.maxMegabytes !== undefined && result.rowCount * JSON.stringify(columns).length > 4 * maxBytes)
    throw tooLarge(maxMegabytes);
  const json: Uint8Array[] = [];
  let bytes = 0;
  for (let chunk = await result.fetchChunk(); chunk?.rowCount; chunk = await result.fetchChunk()) {
    if (isOverLimit()) throw cancelled();
    const text = JSON.stringify(chunk.convertRows(toJson));
    bytes += text.length;
    if (bytes > maxBytes) throw tooLarge(maxMegabytes);
    json.push(Buffer.from(`${json.length > 0 ? "," : ""}${text.slice(1, -1)}`));
  }
  return { columns, json: [Buffer.from("["), ...json, Buffer.from("]")] };
}

function tooLarge(megabytes: number): LedgerError {
  return new LedgerError(
    "sql_limit",
    `the result is over ${megabytes} MiB. Add a LIMIT, or use "ledger export --format parquet".`,
  );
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
  const message = messageOf(error).slice(0, longestMessage).trim();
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
