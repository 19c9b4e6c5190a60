import { setImmediate as nextTurn } from "node:timers/promises";
import { BIGINT, type DuckDBConnection, LIST, listValue } from "@duckdb/node-api";
import { grouped } from "../ledger/grouped.js";
import { keyOf } from "../ledger/index/keys.js";
import { type Action, actionsOf } from "../ledger/lifecycle/action.js";
import type { Log } from "../ledger/log/log.js";
import { toBase64 } from "../proto/base64.js";
import type { Entry } from "../proto/entry.js";
import { Appending } from "./appending.js";
import { Runs } from "./runs.js";
import { schemaSql, schemaVersion, storedColumns, tables } from "./tables/schema.js";

/** Each transaction searches every earlier step once, so a long log needs long transactions to project in linear time. */
export const transactionEntries = 262_144;
/** How many entries are in memory at once, and how many pass before the process answers again. */
const sliceEntries = 2048;

const steps = { name: "steps", schema: "internal", columns: { action_key: "BIGINT", log_index: "BIGINT" } } as const;
const entryTables = tables
  .filter((table) => "rowsOfEntry" in table)
  .map((table) => ({ ...table, columns: storedColumns(table) }));
const actionTables = tables
  .filter((table) => "rowOfAction" in table)
  .map((table) => ({ ...table, columns: storedColumns(table) }));
const sessionTables = [...entryTables, ...actionTables].flatMap(({ name, columns }) =>
  columns.session_id ? name : [],
);

/** The steps of each action id that a transaction from `$1` has touched, unless one slice held them all and settled it. */
const unsettledSql = `
  SELECT unnest(list(log_index ORDER BY log_index)) AS log_index, min(log_index) AS first FROM internal.steps
  WHERE action_key IN (SELECT action_key FROM internal.steps WHERE log_index >= $1)
  GROUP BY action_key
  HAVING first < $1 OR first // ${sliceEntries} <> max(log_index) // ${sliceEntries} OR action_key IN (SELECT unnest($2))
  ORDER BY first, log_index`;

/** Turns entries into rows. Rows and cursor change in one transaction, so each entry counts exactly once. */
export class Projection {
  readonly #connection: DuckDBConnection;
  readonly #appending: Appending;
  /** Nothing until it is read from the tables, and again after a rollback. */
  #runs: Runs | undefined;
  /** How much of the log the tables reflect. */
  size: number;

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
   * Adds entries, in log order, and records that the tables now reflect the log's first `size`.
   * Once `stopping` is aborted it ends early, and records how far it got.
   */
  async apply(log: Log, entries: Iterable<Entry>, size: number, stopping?: AbortSignal): Promise<void> {
    const connection = this.#connection;
    let reached = size;
    const runs = this.#runs ?? (await Runs.read(connection));
    this.#runs = undefined;
    await connection.run("BEGIN");
    try {
      const waiting: bigint[] = [];
      for (const slice of slicesOf(entries)) {
        if (stopping?.aborted) {
          reached = slice[0]?.index ?? size;
          break;
        }
        waiting.push(...(await this.#addSlice(slice, runs)));
        await nextTurn();
      }
      this.#appending.flush();
      await this.#judgeAgain(log, waiting, runs);
      this.#appending.flush();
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

  /** Most actions begin and end within a slice, and get their rows at once. Returns the keys of the others. */
  async #addSlice(entries: readonly Entry[], runs: Runs): Promise<bigint[]> {
    runs.learn(entries);
    for (const table of entryTables) {
      const rows = [];
      for (const entry of entries) for (const row of table.rowsOfEntry(entry)) rows.push(runs.label(row, entry.index));
      await this.#appending.add(table, rows);
    }
    const stepRows = [];
    const settled: Action[] = [];
    const waiting: bigint[] = [];
    for (const [id, own] of stepsById(entries)) {
      const key = keyOf(0, "action", id);
      for (const { index } of own) stepRows.push({ action_key: key, log_index: index });
      const actions = own.length > 1 ? actionsOf(own) : [];
      if (actions.some((action) => action.outcome)) settled.push(...actions);
      else waiting.push(BigInt(key));
    }
    await this.#appending.add(steps, stepRows);
    await this.#addActions(settled, runs);
    return waiting;
  }

  /** Replaces the rows of every action that a slice saw only part of, or left waiting. */
  async #judgeAgain(log: Log, waiting: bigint[], runs: Runs): Promise<void> {
    const found = await this.#connection.runAndReadAll(
      unsettledSql,
      [BigInt(this.size), listValue(waiting)],
      [BIGINT, LIST(BIGINT)],
    );
    const [indexes = [], firsts = []] = found.getColumns();
    if (indexes.length === 0) return;
    for (const { name } of actionTables) {
      const statement = `DELETE FROM ${name} WHERE first_log_index IN (SELECT unnest($1))`;
      await this.#connection.run(statement, [listValue(indexes)], [LIST(BIGINT)]);
    }
    let entries: Entry[] = [];
    for (const [place, index] of indexes.entries()) {
      entries.push(log.entry(Number(index)));
      const isLast = place === indexes.length - 1;
      if (!isLast && (entries.length < sliceEntries || firsts[place + 1] === firsts[place])) continue;
      await this.#addActions([...stepsById(entries).values()].flatMap(actionsOf), runs);
      entries = [];
      await nextTurn();
    }
  }

  async #addActions(actions: readonly Action[], runs: Runs): Promise<void> {
    for (const table of actionTables) {
      const rows = [];
      for (const action of actions) {
        const row = table.rowOfAction(action);
        const { index } = action.first;
        if (row) rows.push(runs.label(Object.assign(row, { first_log_index: index }), index));
      }
      await this.#appending.add(table, rows);
    }
  }
}

/** Cuts at each multiple of `sliceEntries`, so that SQL can tell which slice an entry was in. */
function* slicesOf(entries: Iterable<Entry>): Generator<Entry[]> {
  let slice: Entry[] = [];
  let end = 0;
  for (const entry of entries) {
    if (entry.index >= end) {
      if (slice.length > 0) yield slice;
      slice = [];
      end = entry.index - (entry.index % sliceEntries) + sliceEntries;
    }
    slice.push(entry);
  }
  if (slice.length > 0) yield slice;
}

/** The entries that are a step of some action, by its id. */
function stepsById(entries: readonly Entry[]): Map<string, Entry[]> {
  const stepEntries = entries.filter(({ event }) => event.actionId !== undefined && event.phase !== "note");
  return grouped(stepEntries, ({ event }) => event.actionId ?? "");
}
