// DuckDB's appender costs a native call for each value. This fills its vectors a column at a time instead,
// in the layouts that duckdb.h gives: duckdb_string_t, duckdb_list_entry and the validity mask.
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
import duckdb, { type Vector } from "@duckdb/node-bindings";
import type { ColumnType, Row, Values } from "./tables/table.js";

interface Target {
  readonly name: string;
  readonly schema?: string;
  readonly columns: Readonly<Record<string, ColumnType>>;
}

/** Appends rows to any tables, within the connection's open transaction. */
export class Appending {
  readonly #connection: DuckDBConnection;
  readonly #open = new Map<Target, DuckDBAppender>();

  constructor(connection: DuckDBConnection) {
    this.#connection = connection;
  }

  async add(target: Target, rows: readonly Row[]): Promise<void> {
    if (rows.length === 0) return;
    const appender = this.#open.get(target) ?? (await this.#connection.createAppender(target.name, target.schema));
    this.#open.set(target, appender);
    const chunk = chunkFor(target);
    for (let start = 0; start < rows.length; start += chunkRows) {
      const part = rows.slice(start, start + chunkRows);
      chunk.rowCount = part.length;
      Object.entries(target.columns).forEach(([name, type], column) => {
        const vector = duckdb.data_chunk_get_vector(chunk.chunk, column);
        const values = part.map((row) => row[name]);
        // The table's own declaration ties each value to its column's type.
        layouts[type].fill(vector, values as never[]);
        markNulls(vector, values);
      });
      try {
        appender.appendDataChunk(chunk);
      } finally {
        chunk.reset();
      }
    }
  }

  /** Puts the rows in their tables. Call it before a rollback too, or they would be written after it. */
  flush(): void {
    for (const [target, appender] of this.#open) {
      this.#open.delete(target);
      try {
        appender.closeSync();
      } catch (error) {
        this.flush();
        throw error;
      }
    }
  }
}

const chunkRows = duckdb.vector_size();
/** A text of at most this many bytes lies in the vector itself, after its length. */
const inlineBytes = 12;

const scratch = new ArrayBuffer(chunkRows * 16);
const [bytes, words, doubles] = [new Uint8Array(scratch), new Int32Array(scratch), new Float64Array(scratch)];

type Fill<T> = (vector: Vector, values: readonly (T | undefined)[]) => void;

const layouts: { [Type in ColumnType]: { type: DuckDBType; fill: Fill<Values[Type]> } } = {
  VARCHAR: { type: VARCHAR, fill: fillTexts },
  "VARCHAR[]": { type: LIST(VARCHAR), fill: fillLists },
  BIGINT: { type: BIGINT, fill: fillIntegers },
  TIMESTAMP: { type: TIMESTAMP, fill: fillIntegers },
  DOUBLE: {
    type: DOUBLE,
    fill(vector, values) {
      for (let row = 0; row < values.length; row += 1) doubles[row] = values[row] ?? 0;
      duckdb.copy_data_to_vector(vector, 0, scratch, 0, values.length * 8);
    },
  },
  BOOLEAN: {
    type: BOOLEAN,
    fill(vector, values) {
      for (let row = 0; row < values.length; row += 1) bytes[row] = values[row] ? 1 : 0;
      duckdb.copy_data_to_vector(vector, 0, scratch, 0, values.length);
    },
  },
};

/** The collector does not see a chunk's memory, so each table keeps one. */
const chunks = new Map<Target, DuckDBDataChunk>();

function chunkFor(target: Target): DuckDBDataChunk {
  const chunk =
    chunks.get(target) ?? DuckDBDataChunk.create(Object.values(target.columns).map((type) => layouts[type].type));
  chunks.set(target, chunk);
  return chunk;
}

function fillIntegers(vector: Vector, values: readonly (number | undefined)[]): void {
  for (let row = 0; row < values.length; row += 1) putInteger(row, Math.round(values[row] ?? 0));
  duckdb.copy_data_to_vector(vector, 0, scratch, 0, values.length * 8);
}

function putInteger(place: number, value: number): void {
  words[place * 2] = value;
  words[place * 2 + 1] = Math.floor(value / 2 ** 32);
}

function fillTexts(vector: Vector, values: readonly (string | undefined)[]): void {
  bytes.fill(0, 0, values.length * 16);
  const others: number[] = [];
  for (let row = 0; row < values.length; row += 1) if (!putInline(row, values[row] ?? "")) others.push(row);
  duckdb.copy_data_to_vector(vector, 0, scratch, 0, values.length * 16);
  for (const row of others) duckdb.vector_assign_string_element(vector, row, values[row] ?? "");
}

/** Takes short ASCII text only. */
function putInline(row: number, text: string): boolean {
  if (text.length > inlineBytes) return false;
  for (let place = 0; place < text.length; place += 1) {
    const code = text.charCodeAt(place);
    if (code > 0x7f) return false;
    bytes[row * 16 + 4 + place] = code;
  }
  words[row * 4] = text.length;
  return true;
}

function fillLists(vector: Vector, values: readonly (readonly string[] | undefined)[]): void {
  const items: string[] = [];
  values.forEach((list = [], row) => {
    putInteger(row * 2, items.length);
    putInteger(row * 2 + 1, list.length);
    items.push(...list);
  });
  duckdb.copy_data_to_vector(vector, 0, scratch, 0, values.length * 16);
  duckdb.list_vector_reserve(vector, items.length);
  duckdb.list_vector_set_size(vector, items.length);
  const child = duckdb.list_vector_get_child(vector);
  for (const [place, item] of items.entries()) duckdb.vector_assign_string_element(child, place, item);
}

/** A set bit is a value, and a clear one is NULL. */
function markNulls(vector: Vector, values: readonly unknown[]): void {
  if (!values.includes(undefined)) return;
  bytes.fill(0, 0, chunkRows / 8);
  for (let row = 0; row < values.length; row += 1) {
    if (values[row] !== undefined) words[row >> 5] = (words[row >> 5] ?? 0) | (1 << row);
  }
  duckdb.vector_ensure_validity_writable(vector);
  duckdb.copy_data_to_vector_validity(vector, 0, scratch, 0, chunkRows / 8);
}
