import type { Entry } from "../../proto/entry.js";
import type { Log } from "../log/log.js";
import { keyOf } from "./keys.js";
import type { Manifest } from "./manifest.js";
import { generationEntries, generationStart, offsetsOf, type Postings, scanPostings, sortInPlace } from "./postings.js";
import { Segment, type Span, unitEntries } from "./segment.js";

interface Part extends Span {
  readonly segment?: Segment;
  scanned?: Postings;
}

/** Finds every entry of an action, a session or a record type. Entries that are in no intact segment are found by a scan. */
export class IndexReader {
  readonly #log: Log;
  readonly #seed: number;
  readonly #parts: Part[];
  #hasLookedUp = false;
  /** Whether damage, or a missing manifest, made a lookup scan more than the tail. */
  bypassed: boolean;

  /** Covers the log's first `size` entries. */
  constructor(folder: string, manifest: Manifest | undefined, log: Log, size = log.size) {
    this.#log = log;
    this.#seed = manifest?.seed ?? 0;
    this.bypassed = manifest === undefined;
    this.#parts = (manifest?.segments ?? []).map((info) => ({ ...info, segment: new Segment(folder, info) }));
    for (let start = manifest?.size ?? 0; start < size; start = generationStart(start) + generationEntries) {
      this.#parts.push({ start, count: Math.min(size, generationStart(start) + generationEntries) - start });
    }
  }

  /** The entries, of any agent, that have this action id. */
  action(actionId: string): Entry[] {
    const indexes = this.#hasLookedUp ? this.actionCandidates(actionId) : this.#firstCandidates(actionId);
    this.#hasLookedUp = true;
    return indexes.map((index) => this.#log.entry(index)).filter((entry) => entry.event.actionId === actionId);
  }

  /** The indexes of an action id's entries, with none read. A collision of keys may add those of another id. */
  actionCandidates(actionId: string): number[] {
    return this.candidates(keyOf(this.#seed, "action", actionId));
  }

  *session(sessionId: string): Generator<Entry> {
    for (const entry of this.#entries(keyOf(this.#seed, "session", sessionId))) {
      if (entry.event.sessionId === sessionId) yield entry;
    }
  }

  /** The ledger's own records of these types, in log order. */
  records(types: readonly string[]): Entry[] {
    const ofType = (type: string): Entry[] =>
      [...this.#entries(keyOf(this.#seed, "record", type))].filter((entry) => entry.event.record?.type === type);
    return types.flatMap(ofType).sort((left, right) => left.index - right.index);
  }

  /** The indexes filed under a key, in log order, from the parts that start before `before`. */
  candidates(key: number, before = Number.POSITIVE_INFINITY): number[] {
    const indexes = [];
    for (const part of this.#parts) {
      if (part.start >= before) break;
      for (const offset of this.#offsets(part, key)) indexes.push(generationStart(part.start) + offset);
    }
    return indexes;
  }

  /**
   * A command often makes just one lookup. Searching the newest entries for the id's bytes is then quicker than
   * indexing them. Each of them is still proved.
   */
  #firstCandidates(actionId: string): number[] {
    const tail = this.#parts.at(-1);
    if (!tail || tail.segment || tail.scanned || tail.count > unitEntries) return this.actionCandidates(actionId);
    const indexes = this.candidates(keyOf(this.#seed, "action", actionId), tail.start);
    const wanted = Buffer.from(actionId);
    for (let index = tail.start; index < tail.start + tail.count; index += 1) {
      const leaf = this.#log.leaf(index);
      if ((Buffer.isBuffer(leaf) ? leaf : Buffer.from(leaf)).includes(wanted)) indexes.push(index);
    }
    return indexes;
  }

  *#entries(key: number): Generator<Entry> {
    for (const index of this.candidates(key)) yield this.#log.entry(index);
  }

  #offsets(part: Part, key: number): number[] {
    try {
      if (part.segment && !part.scanned) return part.segment.offsetsOf(key);
    } catch {
      this.bypassed = true;
    }
    part.scanned ??= sortInPlace(scanPostings(this.#log, this.#seed, part.start, part.start + part.count));
    return offsetsOf(part.scanned, key);
  }
}
