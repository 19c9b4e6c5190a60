// Git's index, as `ls-files --stage -v -z` prints it. It stays one string, which is a third of the memory of a map.

/** What a path holds, in git's terms. */
export interface Version {
  readonly id: string;
  /** Such as 100644, or 120000 for a link. */
  readonly mode: string;
  /** Other ids that git may store it under. */
  readonly alike?: readonly string[] | undefined;
}

export class IndexListing {
  /** Files that the index tells git not to look at, and those with a conflict. Git cannot say that they are unchanged. */
  readonly unchecked: string[] = [];
  /** Files that a sparse checkout may have left out. Git does not look at them either. */
  readonly skipped: string[] = [];
  readonly #text: string;
  /** Where each line starts, in the order of their paths. */
  readonly #starts: Uint32Array;

  /** Each line is like `H 100644 ID 0\tPATH\0`. */
  constructor(text: string) {
    this.#text = text;
    const starts: number[] = [];
    for (let start = 0; start < text.length; start = text.indexOf("\0", start) + 1 || text.length) {
      const [flag, hasConflict] = [text[start], text[text.indexOf("\t", start) - 1] !== "0"];
      if (!hasConflict) starts.push(start);
      if (flag === "S" || flag === "s") this.skipped.push(this.#pathAt(start));
      else if (flag !== "H" || hasConflict) this.unchecked.push(this.#pathAt(start));
    }
    this.#starts = Uint32Array.from(starts);
  }

  get bytes(): number {
    return this.#text.length + this.#starts.byteLength + 40 * (this.unchecked.length + this.skipped.length);
  }

  get(path: string): Version | undefined {
    for (let [low, high] = [0, this.#starts.length]; low < high; ) {
      const middle = (low + high) >>> 1;
      const start = this.#starts[middle] ?? 0;
      const found = this.#pathAt(start);
      if (found === path) {
        const [, mode = "", id = ""] = copyOf(this.#text.slice(start, this.#text.indexOf("\t", start))).split(" ");
        return { id, mode };
      }
      if (found < path) low = middle + 1;
      else high = middle;
    }
    return undefined;
  }

  /** The paths whose lines differ from another listing's. */
  differences(other: IndexListing): string[] {
    const paths: string[] = [];
    if (this.#text === other.#text) return paths;
    for (let [here, there] = [0, 0]; here < this.#starts.length || there < other.#starts.length; ) {
      const [own, theirs] = [this.#lineAt(here), other.#lineAt(there)];
      if (own === theirs) [here, there] = [here + 1, there + 1];
      else {
        // No path holds a character above 255, so a listing that has ended sorts last.
        const [left = "\uffff", right = "\uffff"] = [own, theirs].map((line) => line?.slice(line.indexOf("\t") + 1));
        const isOwnFirst = left < right;
        paths.push(isOwnFirst ? left : right);
        if (left <= right) here += 1;
        if (right <= left) there += 1;
      }
    }
    return paths;
  }

  #lineAt(place: number): string | undefined {
    const start = this.#starts[place];
    return start === undefined ? undefined : this.#text.slice(start, this.#text.indexOf("\0", start));
  }

  #pathAt(start: number): string {
    return this.#text.slice(this.#text.indexOf("\t", start) + 1, this.#text.indexOf("\0", start));
  }
}

/** Copies a substring, because in V8 a slice keeps the whole original string in memory. */
export function copyOf(slice: string): string {
  return Buffer.from(slice, "latin1").toString("latin1");
}
