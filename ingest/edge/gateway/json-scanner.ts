// Reads JSON of any size piece by piece, in constant memory. JSON.parse needs the whole text, cannot be interrupted,
// and can take thirty times the text's size.

/** Is told what the scanner finds. `key` is absent for the whole document, and for an item of an array. */
export interface JsonVisitor {
  /** An object or an array begins. Return false to hear nothing of what it holds, or of its end. */
  enter(key: string | undefined, isArray: boolean): boolean;
  leave(): void;
  /** A member of an object that is a string, a number, a boolean or null. A long string is cut, and ends in "…". */
  member(key: string, value: unknown): void;
}

type Expected = "value" | "value or end" | "key" | "key or end" | "colon" | "comma or end" | "nothing";

const maxDepth = 10_000;
const longestToken = 1024;
const restOf = { string: /[^"\\]*(?:\\.[^"\\]*)*/sy, word: /[\w.+-]*/y };

/** It checks the structure of the whole text, but the spelling only of the strings and numbers that it reports. */
export class JsonScanner {
  readonly #visitor: JsonVisitor;
  /** The closing bracket of each open object and array. */
  readonly #open: string[] = [];
  /** How many of those the visitor has entered. */
  #entered = 0;
  #expected: Expected = "value";
  #isBroken = false;
  #key: string | undefined;
  /** The kind of token that the last piece ended in. A word is a number, true, false or null. */
  #inside: keyof typeof restOf | undefined;
  #token = "";
  /** A backslash that ended the last piece. */
  #carried = "";

  constructor(visitor: JsonVisitor) {
    this.#visitor = visitor;
  }

  /** Whether the text so far is one whole object, array or string. */
  get isComplete(): boolean {
    return !this.#isBroken && this.#expected === "nothing";
  }

  write(piece: string): void {
    const text = this.#carried + piece;
    this.#carried = "";
    for (let place = 0; place < text.length && !this.#isBroken; )
      place = this.#inside ? this.#readToken(this.#inside, text, place) : this.#readMark(text, place);
  }

  #readMark(text: string, place: number): number {
    const mark = text.charAt(place);
    const expected = this.#expected;
    const wantsValue = expected === "value" || expected === "value or end";
    switch (mark) {
      case " ":
      case "\n":
      case "\r":
      case "\t":
      case "\ufeff":
        break;
      case "{":
      case "[":
        this.#isBroken = !wantsValue || this.#open.length >= maxDepth;
        if (!this.#isBroken) this.#enter(mark === "[");
        break;
      case "}":
      case "]":
        this.#isBroken = !expected.endsWith("or end") || this.#open.at(-1) !== mark;
        if (!this.#isBroken) this.#leave();
        break;
      case ",":
        this.#isBroken = expected !== "comma or end";
        this.#expected = this.#open.at(-1) === "]" ? "value" : "key";
        break;
      case ":":
        this.#isBroken = expected !== "colon";
        this.#expected = "value";
        break;
      case '"':
        this.#isBroken = !wantsValue && !expected.startsWith("key");
        this.#inside = "string";
        break;
      default:
        this.#isBroken = !wantsValue || !"-0123456789tfn".includes(mark);
        this.#inside = "word";
        return place;
    }
    return place + 1;
  }

  #readToken(kind: keyof typeof restOf, text: string, start: number): number {
    const pattern = restOf[kind];
    pattern.lastIndex = start;
    pattern.test(text);
    const end = pattern.lastIndex;
    const isReported = this.#entered === this.#open.length && this.#open.at(-1) === "}";
    if (isReported && this.#token.length <= longestToken) this.#token += text.slice(start, end);
    if (end === text.length || (kind === "string" && text[end] === "\\")) {
      this.#carried = text.slice(end);
      return text.length;
    }

    const value = isReported ? this.#valueOf(kind) : undefined;
    [this.#inside, this.#token] = [undefined, ""];
    if (this.#expected.startsWith("key")) {
      this.#key = typeof value === "string" ? value : undefined;
      this.#expected = "colon";
    } else {
      if (this.#key !== undefined && !this.#isBroken) this.#visitor.member(this.#key, value);
      this.#endValue();
    }
    return kind === "string" ? end + 1 : end;
  }

  #valueOf(kind: keyof typeof restOf): unknown {
    const token = this.#token;
    // Stopping at the first backslash never cuts an escape in two.
    const kept = token.length > longestToken ? `${token.slice(0, longestToken).split("\\", 1)[0]}…` : token;
    try {
      return JSON.parse(kind === "string" ? `"${kept}"` : kept);
    } catch {
      this.#isBroken = true;
      return undefined;
    }
  }

  #enter(isArray: boolean): void {
    if (this.#entered === this.#open.length && this.#visitor.enter(this.#key, isArray)) this.#entered += 1;
    this.#open.push(isArray ? "]" : "}");
    this.#key = undefined;
    this.#expected = isArray ? "value or end" : "key or end";
  }

  #leave(): void {
    if (this.#entered === this.#open.length) {
      this.#entered -= 1;
      this.#visitor.leave();
    }
    this.#open.pop();
    this.#endValue();
  }

  #endValue(): void {
    this.#key = undefined;
    this.#expected = this.#open.length > 0 ? "comma or end" : "nothing";
  }
}
