import { setImmediate as nextTurn } from "node:timers/promises";
import type { DuckDBConnection } from "@duckdb/node-api";
import type { Log } from "../ledger/log/log.js";
import { toBase64 } from "../proto/base64.js";
import type { Entry } from "../proto/entry.js";
import { ActionRows, actionTables } from "./action-rows.js";
import { Appending } from "./appending.js";
import { Runs } from "./runs.js";
import { schemaSql, schemaVersion, storedColumns, tables } from "./tables/schema.js";

/** These sizes affect speed and memory only. No row depends on them, and no signed answer. */
export interface Batches {
  /**
   * Each transaction searches every earlier step once, so a long log needs long transactions to project in linear time.
   * They should fill whole row groups too, or DuckDB's next checkpoint rewrites the table to merge the partial ones.
   */
  readonly transactionEntries: number;
  /** How many chosen entries are decoded at once. With few, they are garbage before the collector has to copy them. */
  readonly sliceEntries: number;
}

const duckdbRowGroup = 122_880;

export const usualBatches: Batches = { transactionEntries: 2 * duckdbRowGroup, sliceEntries: 256 };

const entryTables = tables
  .filter((table) => "rowsOfEntry" in table)
  .map((table) => ({ ...table, columns: storedColumns(table) }));
const sessionTables = [...entryTables, ...actionTables].flatMap(({ name, columns }) =>
  columns.session_id ? name : [],
);

/** Turns entries into rows. Rows and cursor change in one transaction, so each entry counts exactly once. */
export class Projection {
  readonly #connection: DuckDBConnection;
  readonly #appending: Appending;
  /** Read from the tables when first needed, and again after a rollback. */
  #runs: Runs | undefined;
  /** How much of the log the tables reflect. */
  size: number;
  batches = usualBatches;

  private constructor(connection: DuckDBConnection, size: number) {
    this.#connection = connection;
    this.#appending = new Appending(connection);
    this.size = size;
  }

  /** Opens a database, new or not. Gives nothing if its rows are from another schema or another log. */
  static async open(connection: DuckDBConnection, origin: string, log: Log): Promise<Projection | undefined> {
    const existing = await connection.runAndReadAll("SELECT 1 FROM duckdb_tables()");
    if (existing.currentRowCount === 0) {
      await connection.run(`BEGIN; ${schemaSql}`);
      await connection.run("INSERT INTO internal.cursor VALUES ($1, $2, 0, $3)", [
        schemaVersion,
        origin,
        toBase64(log.rootAt(0)),
      ]);
      await connection.run("COMMIT");
    }
    const [cursor] = (await connection.runAndReadAll("FROM internal.cursor")).getRowObjectsJS();
    const size = Number(cursor?.size);
    const matches = cursor?.schema_version === schemaVersion && cursor.origin === origin && size <= log.size;
    return matches && cursor.root === toBase64(log.rootAt(size)) ? new Projection(connection, size) : undefined;
  }

  /**
   * Adds what the tables lack of the log's first `size` entries.
   * Once `stopping` is aborted it ends early, and records how far it got.
   */
  async catchUp(log: Log, size: number, stopping?: AbortSignal): Promise<void> {
    while (this.size < size && !stopping?.aborted) {
      const end = Math.min(this.size + this.batches.transactionEntries, size);
      await this.#transact(log, log.entriesByTile(this.size, end), end, stopping);
    }
  }

  /** Adds chosen entries, in log order, and records that the tables now reflect the log's first `size`. */
  apply(log: Log, entries: Iterable<Entry>, size: number): Promise<void> {
    return this.#transact(log, slicesOf(entries, this.batches.sliceEntries), size);
  }

  async #transact(
    log: Log,
    slices: Iterable<Entry[]> | AsyncIterable<Entry[]>,
    size: number,
    stopping?: AbortSignal,
  ): Promise<void> {
    const connection = this.#connection;
    let reached = size;
    const runs = this.#runs ?? (await Runs.read(connection));
    this.#runs = undefined;
    await connection.run("BEGIN");
    try {
      const actions = new ActionRows(this.#appending, runs);
      for await (const slice of slices) {
        if (stopping?.aborted) {
          reached = slice[0]?.index ?? size;
          break;
        }
        runs.learn(slice);
        await this.#addEntries(slice, runs);
        await actions.add(slice);
        await nextTurn();
      }
      await actions.finish(connection, log, this.size);
      await runs.relabel(connection, sessionTables);
      await connection.run("UPDATE internal.cursor SET size = $1, root = $2", [
        BigInt(reached),
        toBase64(log.rootAt(reached)),
      ]);
      await connection.run("COMMIT");
    } catch (error) {
      try {
        this.#appending.flush();
      } finally {
        await connection.run("ROLLBACK").catch(() => {});
      }
      throw error;
    }
    this.size = reached;
    this.#runs = runs;
  }

  async #addEntries(entries: readonly Entry[], runs: Runs): Promise<void> {
    for (const table of entryTables) {
      const rows = [];
      for (const entry of entries) {
        const own = table.rowsOfEntry(entry);
        if (own.length > 0) for (const row of own) rows.push(runs.label(row, entry.index));
      }
      if (rows.length > 0) await this.#appending.add(table, rows);
    }
  }
}

function* slicesOf(entries: Iterable<Entry>, length: number): Generator<Entry[]> {
  let slice: Entry[] = [];
  for (const entry of entries) {
    if (slice.push(entry) < length) continue;
    yield slice;
    slice = [];
  }
  if (slice.length > 0) yield slice;
}
