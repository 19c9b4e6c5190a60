/** A set of a log's indexes below `size`, at one bit each. It ignores any other index, and iterates in rising order. */
export class IndexSet {
  readonly #size: number;
  readonly #bits: Uint8Array;

  constructor(size: number) {
    this.#size = size;
    this.#bits = new Uint8Array(Math.ceil(size / 8));
  }

  has(index: number): boolean {
    return (this.#byteOf(index) & (1 << (index % 8))) !== 0;
  }

  add(index: number): void {
    if (index < this.#size) this.#bits[Math.floor(index / 8)] = this.#byteOf(index) | (1 << (index % 8));
  }

  delete(index: number): void {
    this.#bits[Math.floor(index / 8)] = this.#byteOf(index) & ~(1 << (index % 8));
  }

  *[Symbol.iterator](): Generator<number> {
    for (let index = 0; index < this.#size; index += 1) if (this.has(index)) yield index;
  }

  #byteOf(index: number): number {
    return this.#bits[Math.floor(index / 8)] ?? 0;
  }
}
