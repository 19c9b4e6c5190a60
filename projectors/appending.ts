import {
  BIGINT,
  BOOLEAN,
  DOUBLE,
  type DuckDBAppender,
  type DuckDBConnection,
  DuckDBDataChunk,
  type DuckDBType,
  LIST,
  TIMESTAMP,
  VARCHAR,
} from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { Column, chunkRows } from "./column.js";
import type { ColumnType, Row } from "./tables/table.js";

interface Target {
  readonly name: string;
  readonly schema?: string;
  readonly columns: Readonly<Record<string, ColumnType>>;
}

/** Appends rows to any tables, within the connection's open transaction. */
export class Appending {
  readonly #connection: DuckDBConnection;
  readonly #pending = new Map<Target, PendingRows>();
  readonly #open = new Map<PendingRows, DuckDBAppender>();

  constructor(connection: DuckDBConnection) {
    this.#connection = connection;
  }

  async add(target: Target, rows: readonly Row[]): Promise<void> {
    if (rows.length === 0) return;
    const pending = this.#pending.get(target) ?? new PendingRows(target);
    this.#pending.set(target, pending);
    const appender = this.#open.get(pending) ?? (await this.#connection.createAppender(target.name, target.schema));
    this.#open.set(pending, appender);
    pending.add(rows, appender);
  }

  /** Puts the rows in their tables. Call it before a rollback too, or they would be written after it. */
  flush(): void {
    for (const [pending, appender] of this.#open) {
      this.#open.delete(pending);
      try {
        try {
          pending.moveTo(appender);
        } finally {
          appender.closeSync();
        }
      } catch (error) {
        this.flush();
        throw error;
      }
    }
  }
}

/** One table's rows, until they fill a chunk. They wait outside the JavaScript heap, so the collector never copies them. */
class PendingRows {
  readonly #chunk: DuckDBDataChunk;
  readonly #columns: readonly Column[];
  readonly #byName: ReadonlyMap<string, Column>;
  #count = 0;

  constructor(target: Target) {
    this.#chunk = chunkFor(target);
    this.#columns = Object.entries(target.columns).map(([name, type]) => new Column(name, type));
    this.#byName = new Map(this.#columns.map((column) => [column.name, column]));
  }

  add(rows: readonly Row[], appender: DuckDBAppender): void {
    const columns = this.#columns;
    for (const row of rows) {
      let place = 0;
      // V8 reads properties in a for-in loop without looking them up, and most rows list theirs in the columns' order.
      for (const name in row) {
        const value = row[name];
        const next = columns[place++];
        if (value !== undefined) (next?.name === name ? next : this.#byName.get(name))?.put(this.#count, value);
      }
      if (++this.#count === chunkRows) this.moveTo(appender);
    }
  }

  moveTo(appender: DuckDBAppender): void {
    const [chunk, count] = [this.#chunk, this.#count];
    if (count === 0) return;
    this.#count = 0;
    try {
      chunk.rowCount = count;
      for (const [place, column] of this.#columns.entries())
        column.moveTo(duckdb.data_chunk_get_vector(chunk.chunk, place), count);
      appender.appendDataChunk(chunk);
    } finally {
      chunk.reset();
    }
  }
}

const types: Readonly<Record<ColumnType, DuckDBType>> = {
  VARCHAR,
  "VARCHAR[]": LIST(VARCHAR),
  BIGINT,
  TIMESTAMP,
  DOUBLE,
  BOOLEAN,
};

/** The collector does not see a chunk's memory and would be slow to free it, so each table reuses one. */
const chunks = new Map<Target, DuckDBDataChunk>();

function chunkFor(target: Target): DuckDBDataChunk {
  const chunk = chunks.get(target) ?? DuckDBDataChunk.create(Object.values(target.columns).map((type) => types[type]));
  chunks.set(target, chunk);
  return chunk;
}
