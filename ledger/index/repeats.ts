import { isEventKey } from "./keys.js";
import { generationEntries, generationStart, keyAt, offsetAt, type Postings, putPosting } from "./postings.js";

const slots = 2 * generationEntries;

/** The event keys of the current generation and the one before: at least the last million events, in 32 MiB. */
export class RepeatWindow {
  /** Open-addressed tables of postings, by their generation's first index. */
  readonly #tables = new Map<number, Uint32Array>();

  /** The first index that a window over a log of `size` entries covers. */
  static startFor(size: number): number {
    return Math.max(0, generationStart(size - 1) - generationEntries);
  }

  add(key: number, index: number): void {
    insert(this.#tableFor(index), key, index);
  }

  /** Adds the events of a sorted segment whose first entry is `start`. */
  addSegment(postings: Postings, start: number): void {
    const table = this.#tableFor(start);
    for (let place = 0; 2 * place < postings.length; place += 1) {
      const key = keyAt(postings, place);
      if (!isEventKey(key)) return;
      insert(table, key, offsetAt(postings, place));
    }
  }

  /** The indexes that may hold this event, oldest first. */
  candidates(key: number): number[] {
    const indexes = [];
    for (const [start, table] of this.#tables) {
      for (let slot = slotOf(key); keyAt(table, slot) !== 0; slot = (slot + 1) & (slots - 1)) {
        if (keyAt(table, slot) === nonZero(key)) indexes.push(start + offsetAt(table, slot));
      }
    }
    return indexes;
  }

  #tableFor(index: number): Uint32Array {
    const start = generationStart(index);
    const known = this.#tables.get(start);
    if (known) return known;
    const table = new Uint32Array(2 * slots);
    this.#tables.set(start, table).delete(start - 2 * generationEntries);
    return table;
  }
}

function insert(table: Uint32Array, key: number, index: number): void {
  let slot = slotOf(key);
  while (keyAt(table, slot) !== 0) slot = (slot + 1) & (slots - 1);
  putPosting(table, slot, nonZero(key), index);
}

/** The top 21 of the key's 42 bits. Sorted keys then fill a table in order, which is many times quicker than at random. */
function slotOf(key: number): number {
  return (key / 2 ** 21) | 0;
}

/** Zero marks an empty slot. */
function nonZero(key: number): number {
  return key || 1;
}
