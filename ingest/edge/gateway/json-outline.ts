// Reduces a JSON document that is too large to parse to the parts that a vendor's reader looks at.
import type { JsonVisitor } from "./json-scanner.js";

type Container = unknown[] | Record<string, unknown>;

const maxDepth = 12;
/** About what a value takes in memory, apart from its text. */
const valueBytes = 64;
/** What lies in arrays has room of its own, so that a long list cannot crowd out the usage that follows it. */
const room = { inArrays: 1024 * 1024, outside: 128 * 1024 };
/** Token probabilities can be most of a reply, and nothing reads them. */
const unread = /logprobs|^__proto__$/i;

/** It keeps objects, their members and arrays of objects. Each item of an outermost array is a document of its own. */
export class JsonOutline implements JsonVisitor {
  readonly #take: (document: unknown) => void;
  readonly #overflow: () => void;
  readonly #open: Container[] = [];
  #isInList = false;
  #left = { ...room };

  /** `overflow` is called whenever something is left out for lack of room. */
  constructor(take: (document: unknown) => void, overflow: () => void) {
    this.#take = take;
    this.#overflow = overflow;
  }

  enter(key: string | undefined, isArray: boolean): boolean {
    if (isArray && key === undefined) {
      const isOutermost = this.#open.length === 0 && !this.#isInList;
      this.#isInList ||= isOutermost;
      return isOutermost;
    }
    const container = isArray ? [] : {};
    if (this.#open.length >= maxDepth || !this.#add(key ?? "", container)) return false;
    this.#open.push(container);
    return true;
  }

  leave(): void {
    const container = this.#open.pop();
    if (!container || this.#open.length > 0) return;
    this.#left = { ...room };
    this.#take(container);
  }

  member(key: string, value: unknown): void {
    this.#add(key, value);
  }

  #add(key: string, value: unknown): boolean {
    if (unread.test(key)) return false;
    const share = this.#open.some(Array.isArray) ? "inArrays" : "outside";
    this.#left[share] -= valueBytes + key.length + (typeof value === "string" ? value.length : 0);
    if (this.#left[share] < 0) {
      this.#overflow();
      return false;
    }
    const parent = this.#open.at(-1);
    if (Array.isArray(parent)) parent.push(value);
    else if (parent) parent[key] = value;
    return true;
  }
}
