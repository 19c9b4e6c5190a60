// What a command or a route asks of the projectors' process, and what it gets back.
import { LedgerError } from "../../proto/errors.js";

export type Cell = null | boolean | number | string | Cell[] | { [key: string]: Cell };

export interface Query {
  readonly sql: string;
  /** The largest result, for a caller that must stay quick. It also bounds the column names, repeated for each row. */
  readonly maxMegabytes?: number | undefined;
  /** Values for $1, $2 and so on. */
  readonly parameters?: readonly (string | number | boolean | null)[] | undefined;
  /** False for a reader who may not have details. A query that reads them is then refused. */
  readonly details?: boolean | undefined;
}

/** A query as it travels to the process that holds the tables. */
export interface QueryRequest extends Query {
  /** Names this attempt in run/queries. */
  readonly id: string;
  /** The tables must first reflect this many entries. */
  readonly minSize: number;
}

export interface Rows {
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
}

export interface Answer extends Rows {
  /** The tables reflected at least this many entries. */
  readonly size: number;
  /** The query read the tables of details. */
  readonly readDetails: boolean;
  /** They were empty, because the vault is locked. */
  readonly vaultLocked: boolean;
}

export function rowObjects({ columns, rows }: Rows): Record<string, Cell>[] {
  return rows.map((row) => Object.fromEntries(columns.map((name, place) => [name, row[place] ?? null])));
}

export function cancelled(): LedgerError {
  return new LedgerError("sql_limit", "the query was cancelled.");
}

export function endedItsProcess(): LedgerError {
  return new LedgerError(
    "sql_limit",
    "the process that ran the query ended, most likely because a query ran past the memory limit. Narrow it, or raise sql.memoryMegabytes in config.yaml.",
  );
}

/** How many of the log's entries the projectors have dealt with. */
export interface Progress {
  readonly tables: number;
  readonly subjects: number;
}
