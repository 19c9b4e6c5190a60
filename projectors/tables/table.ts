import type { Action } from "../../ledger/lifecycle/action.js";
import type { Entry } from "../../proto/entry.js";

/** The value that each column type takes. A TIMESTAMP is microseconds since 1970, in UTC. */
export interface Values {
  VARCHAR: string;
  "VARCHAR[]": readonly string[];
  BIGINT: number;
  DOUBLE: number;
  BOOLEAN: boolean;
  TIMESTAMP: number;
}

export type ColumnType = keyof Values;
type Columns = Readonly<Record<string, ColumnType>>;

/** A row, in which `undefined` is NULL. */
export type Row<Of extends Columns = Columns> = { readonly [Name in keyof Of]: Values[Of[Name]] | undefined };

/** A table that only grows. Each entry gives it any number of rows. */
export interface EntryTable<Of extends Columns = Columns> {
  readonly name: string;
  readonly columns: Of;
  rowsOfEntry(entry: Entry): readonly Row<Of>[];
}

/** A table with at most one row for each action, which is replaced as the action moves on. It gains `first_log_index`. */
export interface ActionTable<Of extends Columns = Columns> {
  readonly name: string;
  readonly columns: Of;
  rowOfAction(action: Action): Row<Of> | undefined;
}

/** A query over the tables listed before it. It costs nothing to keep current. */
export interface View {
  readonly name: string;
  readonly select: string;
}

export type Table = EntryTable | ActionTable | View;

export function entryTable<const Of extends Columns>(table: EntryTable<Of>): EntryTable {
  return table;
}

export function actionTable<const Of extends Columns>(table: ActionTable<Of>): ActionTable {
  return table;
}
