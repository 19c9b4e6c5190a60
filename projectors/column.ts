// Collects one column's values in the layouts that duckdb.h gives for a vector: duckdb_string_t, duckdb_list_entry
// and the validity mask. DuckDB then takes them in a few native calls, where its appender needs one for each value.
import duckdb, { type Vector } from "@duckdb/node-bindings";
import type { ColumnType, Values } from "./tables/table.js";

export const chunkRows = duckdb.vector_size();

/** A text takes 16 bytes: its length, and then either up to 12 bytes of text, or the first 4 and a pointer to all of it. */
const slotBytes = 16;
const inlineBytes = 12;
/** Past this length, a native call copies a text faster than a loop does. */
const longestLooped = 96;

const widths: Readonly<Record<ColumnType, number>> = {
  VARCHAR: slotBytes,
  "VARCHAR[]": slotBytes,
  BIGINT: 8,
  TIMESTAMP: 8,
  DOUBLE: 8,
  BOOLEAN: 1,
};

export class Column {
  readonly name: string;
  readonly #width: number;
  readonly #isDouble: boolean;
  readonly #data = new ArrayBuffer(chunkRows * slotBytes);
  readonly #bytes = new Uint8Array(this.#data);
  readonly #words = new Uint32Array(this.#data);
  readonly #doubles = new Float64Array(this.#data);
  /** A set bit is a value, and a clear one is NULL. */
  readonly #valid = new Int32Array(chunkRows / 32);
  #count = 0;
  /** The texts that are too long for their slots, end to end. Until `moveTo`, a slot's pointer is an offset into this. */
  #texts = Buffer.alloc(0);
  #textBytes = 0;
  readonly #items: string[] = [];

  constructor(name: string, type: ColumnType) {
    this.name = name;
    this.#width = widths[type];
    this.#isDouble = type === "DOUBLE";
  }

  /** A row that is given no value is NULL. */
  put(row: number, value: Values[ColumnType]): void {
    this.#valid[row >> 5] = (this.#valid[row >> 5] ?? 0) | (1 << row);
    this.#count += 1;
    if (typeof value === "string") this.#putText(row, value);
    else if (typeof value === "boolean") this.#bytes[row] = value ? 1 : 0;
    else if (typeof value !== "number") this.#putList(row, value);
    else if (this.#isDouble) this.#doubles[row] = value;
    else this.#putInteger(row, Math.round(value));
  }

  /** Fills a vector with the first `rows` rows, and starts again. */
  moveTo(vector: Vector, rows: number): void {
    if (this.#textBytes > 0) this.#moveTexts(vector, rows);
    duckdb.copy_data_to_vector(vector, 0, this.#data, 0, rows * this.#width);
    if (this.#items.length > 0) this.#moveItems(vector);
    if (this.#count < rows) {
      duckdb.vector_ensure_validity_writable(vector);
      duckdb.copy_data_to_vector_validity(vector, 0, this.#valid.buffer, 0, this.#valid.byteLength);
    }
    this.#bytes.fill(0, 0, rows * this.#width);
    this.#valid.fill(0);
    this.#count = 0;
  }

  #putInteger(place: number, value: number): void {
    this.#words[place * 2] = value;
    this.#words[place * 2 + 1] = Math.floor(value / 2 ** 32);
  }

  #putList(row: number, list: readonly string[]): void {
    this.#putInteger(row * 2, this.#items.length);
    this.#putInteger(row * 2 + 1, list.length);
    for (const item of list) this.#items.push(item);
  }

  #putText(row: number, text: string): void {
    const bytes = this.#bytes;
    const slot = row * slotBytes + 4;
    if (text.length <= inlineBytes && copyAscii(text, bytes, slot)) {
      this.#words[row * 4] = text.length;
      return;
    }
    const start = this.#textBytes;
    const texts = this.#roomFor(3 * text.length);
    const length =
      text.length <= longestLooped && copyAscii(text, texts, start) ? text.length : texts.write(text, start);
    this.#words[row * 4] = length;
    for (let place = 0; place < (length > inlineBytes ? 4 : length); place += 1)
      bytes[slot + place] = texts[start + place] ?? 0;
    if (length <= inlineBytes) return;
    this.#words[row * 4 + 2] = start;
    this.#textBytes += length;
  }

  #roomFor(length: number): Buffer {
    const needed = this.#textBytes + length;
    if (needed > this.#texts.length) this.#texts = Buffer.concat([this.#texts], Math.max(2 * needed, 4096));
    return this.#texts;
  }

  /** Hands the long texts over as one, which DuckDB copies into the vector's own heap, and points each slot into that copy. */
  #moveTexts(vector: Vector, rows: number): void {
    duckdb.vector_assign_string_element_len(vector, 0, this.#texts.subarray(0, this.#textBytes));
    const slot = Buffer.from(duckdb.vector_get_data(vector, slotBytes));
    if (slot.readUInt32LE(0) !== this.#textBytes) throw new Error(`DuckDB did not take the texts of ${this.name}`);
    const [low, high] = [slot.readUInt32LE(8), slot.readUInt32LE(12)];
    const words = this.#words;
    for (let word = 0; word < rows * 4; word += 4) {
      if ((words[word] ?? 0) <= inlineBytes) continue;
      const address = low + (words[word + 2] ?? 0);
      words[word + 2] = address;
      words[word + 3] = address < 2 ** 32 ? high : high + 1;
    }
    this.#textBytes = 0;
    if (this.#texts.length > 1024 * 1024) this.#texts = Buffer.alloc(0);
  }

  #moveItems(vector: Vector): void {
    const items = this.#items.splice(0);
    duckdb.list_vector_reserve(vector, items.length);
    duckdb.list_vector_set_size(vector, items.length);
    const child = duckdb.list_vector_get_child(vector);
    for (const [place, item] of items.entries()) duckdb.vector_assign_string_element(child, place, item);
  }
}

/** Copies one byte for each character, and tells whether that was the text's UTF-8. */
function copyAscii(text: string, target: Uint8Array, start: number): boolean {
  let union = 0;
  for (let place = 0; place < text.length; place += 1) {
    const code = text.charCodeAt(place);
    union |= code;
    target[start + place] = code;
  }
  return union < 0x80;
}
