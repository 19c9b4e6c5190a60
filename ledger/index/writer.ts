import { randomInt } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { listIfPresent, replaceFile, syncPath } from "../../infra/files.js";
import { toBase64 } from "../../proto/base64.js";
import type { Log } from "../log/log.js";
import type { Signer } from "../proofs/note.js";
import { signText } from "../proofs/signed-text.js";
import { keyOf, keysOfEntry } from "./keys.js";
import { type Manifest, manifestPath, manifestType, openManifest, readManifest } from "./manifest.js";
import {
  generationStart,
  keyAt,
  offsetAt,
  PostingList,
  type Postings,
  scanPostings,
  sortTogether,
} from "./postings.js";
import { IndexReader } from "./reader.js";
import { RepeatWindow } from "./repeats.js";
import { encodeSegment, Segment, type SegmentInfo, type Span, segmentName, spansOf, unitEntries } from "./segment.js";

/** How long a merged segment stays for readers that still hold the manifest before. */
export const graceMillis = 10_000;

/** Keeps the index up with the log, and knows which events the log already holds. */
export class IndexWriter {
  readonly #folder: string;
  readonly #log: Log;
  readonly #auditor: Signer;
  readonly #window = new RepeatWindow();
  /** Postings that no segment holds yet, by the first index of their unit. */
  readonly #pending = new Map<number, PostingList>();
  /** Each key's first entry in a pending unit. It is filled only as far as `candidates` has needed. */
  readonly #firsts = new WeakMap<PostingList, { read: number; indexes: Map<number, number> }>();
  /** When each file in the folder was first found to be outside the manifest. */
  #unusedSince = new Map<string, number>();
  #manifest: Manifest;
  #sealed: IndexReader;

  private constructor(folder: string, log: Log, auditor: Signer, manifest: Manifest) {
    this.#folder = folder;
    this.#log = log;
    this.#auditor = auditor;
    this.#manifest = manifest;
    this.#sealed = new IndexReader(folder, manifest, log, manifest.size);
  }

  /** Opens the index, and rebuilds from the log whatever it lacks or cannot prove. */
  static async open(folder: string, log: Log, auditor: Signer): Promise<IndexWriter> {
    const found = openManifest(readManifest(folder), auditor.verifier, log);
    const fresh = { size: 0, root: toBase64(log.rootAt(0)), seed: randomInt(2 ** 31), segments: [] };
    const writer = new IndexWriter(folder, log, auditor, found ?? fresh);
    if (!found) await writer.#publish(fresh);
    await writer.#loadWindow();
    for (let index = writer.#manifest.size; index < log.size; index += 1) {
      writer.add(writer.keysOf(log.leaf(index)), index);
      if ((index + 1) % (16 * unitEntries) === 0) await writer.seal(index + 1);
    }
    return writer;
  }

  keysOf(entry: Uint8Array): number[] {
    return keysOfEntry(this.#manifest.seed, entry);
  }

  add(keys: readonly number[], index: number): void {
    const unit = index - (index % unitEntries);
    const list = this.#pending.get(unit) ?? new PostingList();
    this.#pending.set(unit, list);
    list.add(keys, index);
    this.#window.add(keys[0] ?? 0, index);
  }

  /** The indexes that may hold the event with this key: among the recent ones, or at any age. */
  earlier(eventKey: number, age: "recent" | "any"): number[] {
    const recent = this.#window.candidates(eventKey);
    return age === "recent"
      ? recent
      : [...this.#sealed.candidates(eventKey, RepeatWindow.startFor(this.#log.size)), ...recent];
  }

  /** Indexes in log order, among which is the first entry of an action or a session, signed or not. */
  candidates(type: "action" | "session", id: string): number[] {
    const key = keyOf(this.#manifest.seed, type, id);
    const found = this.#sealed.candidates(key);
    for (const [unit, list] of this.#pending) {
      const firsts = this.#firsts.get(list) ?? { read: 0, indexes: new Map<number, number>() };
      this.#firsts.set(list, firsts);
      for (const { postings } = list; firsts.read < postings.length / 2; firsts.read += 1) {
        const other = keyAt(postings, firsts.read);
        if (!firsts.indexes.has(other))
          firsts.indexes.set(other, generationStart(unit) + offsetAt(postings, firsts.read));
      }
      const first = firsts.indexes.get(key);
      if (first !== undefined) found.push(first);
    }
    return found;
  }

  /** A reader of the log as it stands now. */
  reader(): IndexReader {
    return new IndexReader(this.#folder, this.#manifest, this.#log);
  }

  /** Writes the segments that an index of `size` signed entries should have. */
  async seal(size: number): Promise<void> {
    const sealedSize = size - (size % unitEntries);
    if (sealedSize > this.#manifest.size) {
      const segments = [];
      for (const span of spansOf(sealedSize)) {
        const kept = this.#manifest.segments.find(({ start, count }) => start === span.start && count === span.count);
        segments.push(kept ?? (await this.#write(span, this.#postingsWithin(span))));
      }
      await this.#publish({
        ...this.#manifest,
        size: sealedSize,
        root: toBase64(this.#log.rootAt(sealedSize)),
        segments,
      });
      for (const unit of this.#pending.keys()) if (unit < sealedSize) this.#pending.delete(unit);
    }
  }

  /** Removes the files that the manifest has not named for a while, or for any time at all. */
  sweep(when: "after_grace" | "now"): void {
    const used = new Set(["manifest", ...this.#manifest.segments.map(segmentName)]);
    const unused = listIfPresent(this.#folder).filter((name) => !used.has(name));
    this.#unusedSince = new Map(unused.map((name) => [name, this.#unusedSince.get(name) ?? Date.now()]));
    for (const [name, since] of this.#unusedSince) {
      if (when === "after_grace" && Date.now() - since < graceMillis) continue;
      fs.rmSync(join(this.#folder, name), { force: true });
      this.#unusedSince.delete(name);
    }
  }

  /** Whether a later sweep has something to remove. */
  get hasUnusedFiles(): boolean {
    return this.#unusedSince.size > 0;
  }

  async #loadWindow(): Promise<void> {
    for (const info of this.#manifest.segments) {
      if (info.start < RepeatWindow.startFor(this.#log.size)) continue;
      this.#window.addSegment(this.#read(info) ?? (await this.#repair(info)), info.start);
    }
  }

  /** The same entries and seed give the same bytes, so the manifest stands. */
  async #repair(info: SegmentInfo): Promise<Postings> {
    await this.#write(info, [this.#scan(info)]);
    return new Segment(this.#folder, info).all();
  }

  #postingsWithin({ start, count }: Span): Postings[] {
    const within = (first: number): boolean => first >= start && first < start + count;
    const merged = this.#manifest.segments.filter((info) => within(info.start));
    const pending = [...this.#pending].filter(([unit]) => within(unit));
    return [...merged.map((info) => this.#read(info) ?? this.#scan(info)), ...pending.map(([, list]) => list.postings)];
  }

  #read(info: SegmentInfo): Postings | undefined {
    try {
      return new Segment(this.#folder, info).all();
    } catch {
      return undefined;
    }
  }

  #scan({ start, count }: Span): Postings {
    return scanPostings(this.#log, this.#manifest.seed, start, start + count);
  }

  async #write({ start, count }: Span, postings: readonly Postings[]): Promise<SegmentInfo> {
    const { info, parts } = encodeSegment({ start, count }, await sortTogether(postings));
    await replaceFile(join(this.#folder, segmentName(info)), Buffer.concat(parts));
    return info;
  }

  async #publish(manifest: Manifest): Promise<void> {
    // The manifest must never name a segment that a power loss could take.
    await syncPath(this.#folder);
    await replaceFile(manifestPath(this.#folder), signText(manifestType, manifest, this.#auditor));
    this.#manifest = manifest;
    this.#sealed = new IndexReader(this.#folder, manifest, this.#log, manifest.size);
  }
}
