import { generationEntries, generationStart, keyAt, offsetAt, putPosting } from "./postings.js";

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
    const start = generationStart(index);
    let table = this.#tables.get(start);
    if (!table) {
      table = new Uint32Array(2 * slots);
      this.#tables.set(start, table).delete(start - 2 * generationEntries);
    }
    let slot = key & (slots - 1);
    while (keyAt(table, slot) !== 0) slot = (slot + 1) & (slots - 1);
    putPosting(table, slot, nonZero(key), index);
  }

  /** The indexes that may hold this event, oldest first. */
  candidates(key: number): number[] {
    const indexes = [];
    for (const [start, table] of this.#tables) {
      for (let slot = key & (slots - 1); keyAt(table, slot) !== 0; slot = (slot + 1) & (slots - 1)) {
        if (keyAt(table, slot) === nonZero(key)) indexes.push(start + offsetAt(table, slot));
      }
    }
    return indexes;
  }
}

/** Zero marks an empty slot. */
function nonZero(key: number): number {
  return key || 1;
}
