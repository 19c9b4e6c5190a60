import { BIGINT, type DuckDBConnection, LIST, listValue } from "@duckdb/node-api";
import { Recent } from "../infra/recent.js";
import { keyOf } from "../ledger/index/keys.js";
import { actionsOf } from "../ledger/lifecycle/action.js";
import type { Log } from "../ledger/log/log.js";
import { toBase64 } from "../proto/base64.js";
import type { Entry } from "../proto/entry.js";
import { appendRows } from "./appending.js";
import { schemaSql, schemaVersion, tables } from "./tables/schema.js";

/** Large enough to share a transaction's cost, small enough to keep the process answering. */
export const batchEntries = 16_384;

const steps = { name: "steps", schema: "internal", columns: { action_key: "BIGINT", log_index: "BIGINT" } } as const;

/** Turns entries into rows. Rows and cursor change in one transaction, so each entry counts exactly once. */
export class Projection {
  readonly #connection: DuckDBConnection;
  /** The entries of actions that will probably get more, to save reading them back from the log. */
  readonly #unfinished = new Recent<string, readonly Entry[]>(8192);
  /** How much of the log the tables reflect. */
  size: number;

  private constructor(connection: DuckDBConnection, size: number) {
    this.#connection = connection;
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

  /** Adds entries, in log order, and records that the tables now reflect the log's first `size`. */
  async apply(log: Log, entries: readonly Entry[], size: number): Promise<void> {
    const connection = this.#connection;
    const stepEntries = entries.filter(({ event }) => event.actionId !== undefined && event.phase !== "note");
    const byId = await this.#earlierSteps(log, stepEntries);
    const replaced = [...byId.values()].flat().map((entry) => entry.index);
    for (const entry of stepEntries) byId.set(idOf(entry), [...(byId.get(idOf(entry)) ?? []), entry]);
    const actions = [...byId.values()].flatMap(actionsOf);

    await connection.run("BEGIN");
    try {
      await appendRows(
        connection,
        steps,
        stepEntries.map((entry) => ({ action_key: actionKey(idOf(entry)), log_index: entry.index })),
      );
      for (const table of tables) {
        if ("rowsOfEntry" in table)
          await appendRows(
            connection,
            table,
            entries.flatMap((entry) => table.rowsOfEntry(entry)),
          );
        if (!("rowOfAction" in table)) continue;
        if (replaced.length > 0) await this.#among(`DELETE FROM ${table.name} WHERE first_log_index`, replaced);
        const rows = actions.flatMap((action) => {
          const row = table.rowOfAction(action);
          return row ? Object.assign(row, { first_log_index: action.first.index }) : [];
        });
        await appendRows(
          connection,
          { name: table.name, columns: { ...table.columns, first_log_index: "BIGINT" } },
          rows,
        );
      }
      await connection.run("UPDATE internal.cursor SET size = $1, root = $2", [
        BigInt(size),
        toBase64(log.rootAt(size)),
      ]);
      await connection.run("COMMIT");
    } catch (error) {
      await connection.run("ROLLBACK").catch(() => {});
      throw error;
    }
    this.size = size;
    const open = new Set(actions.filter((action) => action.verdict !== "verified").map((action) => action.actionId));
    for (const [id, all] of byId) if (open.has(id) || this.#unfinished.get(id)) this.#unfinished.set(id, all);
  }

  /** The entries already projected that share an action id with these. */
  async #earlierSteps(log: Log, entries: readonly Entry[]): Promise<Map<string, readonly Entry[]>> {
    const earlier = new Map<string, readonly Entry[]>();
    const unknown = new Set<string>();
    for (const id of entries.map(idOf)) {
      const known = this.#unfinished.get(id);
      if (known) earlier.set(id, known);
      else unknown.add(id);
    }
    if (unknown.size === 0) return earlier;
    const found = await this.#among(
      "SELECT log_index FROM internal.steps WHERE action_key",
      [...unknown].map(actionKey),
    );
    for (const entry of found.sort((left, right) => left - right).map((index) => log.entry(index))) {
      if (unknown.has(idOf(entry))) earlier.set(idOf(entry), [...(earlier.get(idOf(entry)) ?? []), entry]);
    }
    return earlier;
  }

  /** Finishes a statement with "IN these numbers", and returns its first column. */
  async #among(statement: string, numbers: readonly number[]): Promise<number[]> {
    const result = await this.#connection.runAndReadAll(
      `${statement} IN (SELECT unnest($1))`,
      [listValue(numbers.map(BigInt))],
      [LIST(BIGINT)],
    );
    return result.getRows().map(([value]) => Number(value));
  }
}

function idOf(entry: Entry): string {
  return entry.event.actionId ?? "";
}

function actionKey(actionId: string): number {
  return keyOf(0, "action", actionId);
}
