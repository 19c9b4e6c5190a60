import { type DuckDBAppender, type DuckDBConnection, DuckDBTimestampValue, LIST, VARCHAR } from "@duckdb/node-api";
import type { ColumnType, Row } from "./tables/table.js";

type Append = (appender: DuckDBAppender, value: never) => void;

const textList = LIST(VARCHAR);

const appends: Record<ColumnType, Append> = {
  VARCHAR: (appender, value: string) => appender.appendVarchar(value),
  "VARCHAR[]": (appender, value: string[]) => appender.appendList(value, textList),
  BIGINT: (appender, value: number) => appender.appendBigInt(BigInt(value)),
  DOUBLE: (appender, value: number) => appender.appendDouble(value),
  BOOLEAN: (appender, value: boolean) => appender.appendBoolean(value),
  TIMESTAMP: (appender, value: number) => appender.appendTimestamp(new DuckDBTimestampValue(BigInt(Math.round(value)))),
};

/** Appends rows within the connection's open transaction. */
export async function appendRows(
  connection: DuckDBConnection,
  target: { name: string; schema?: string; columns: Readonly<Record<string, ColumnType>> },
  rows: readonly Row[],
): Promise<void> {
  if (rows.length === 0) return;
  const columns = Object.entries(target.columns).map(([name, type]) => ({ name, append: appends[type] }));
  const appender = await connection.createAppender(target.name, target.schema);
  try {
    for (const row of rows) {
      for (const { name, append } of columns) {
        const value = row[name];
        if (value === undefined) appender.appendNull();
        // The table's own declaration ties each value to its column's type.
        else append(appender, value as never);
      }
      appender.endRow();
    }
  } finally {
    // An appender left open would still write after a rollback.
    appender.closeSync();
  }
}
