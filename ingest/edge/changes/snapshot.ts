// What each file of a working tree holds, kept in memory as paths and ids. Git's index answers for the files that git
// finds unchanged, so only the others are read.
import { join } from "node:path";
import { unreadId } from "../../../ledger/commits/change.js";
import { GitError, itemsIn } from "../../../ledger/commits/git.js";
import { copyOf, IndexListing, type Version } from "./index-listing.js";
import { changeLimits } from "./limits.js";
import type { RepositoryReader } from "./repository-reader.js";
import { type Seen, stampOf, statOf, WorkingFiles } from "./working-files.js";

/** A file that differs from the scan before. Its `name` is its path from the top, with one character for each byte. */
export interface Difference {
  readonly name: string;
  readonly before: Version | undefined;
  readonly after: Version | undefined;
  /** What the index had for it at the scan before. */
  readonly staged: string | undefined;
  /** The index now has just what the file holds, as it does after a checkout. */
  readonly isClean: boolean;
  readonly changedAt: number | undefined;
}

interface Listed {
  readonly index: IndexListing;
  readonly indexStamp: string;
  /** Files that may differ from the index, or are not in it. */
  readonly loose: readonly string[];
}

/** Measured, with a path of 60 characters. */
const looseFileBytes = 600;
/** How far a file's times may lag behind the clock. */
const clockMillis = 2000;

export class Snapshot {
  readonly #reader: RepositoryReader;
  #last: (Omit<Listed, "loose"> & { readonly startedAt: number }) | undefined;
  #loose = new Map<string, Seen>();

  constructor(reader: RepositoryReader) {
    this.#reader = reader;
  }

  get bytes(): number {
    return (this.#last?.index.bytes ?? 0) + this.#loose.size * looseFileBytes;
  }

  /** Scans the tree, and gives what differs from the last scan. `watched` are looked at even if git ignores them. */
  async advance(watched: readonly string[]): Promise<Difference[]> {
    const [last, startedAt] = [this.#last, Date.now()];
    const { index, indexStamp, loose } = await this.#list();
    const files = new WorkingFiles(this.#reader.root, this.#reader.hashName);
    const present = index.skipped.filter((name) => this.#loose.has(name) || files.hasFolderOf(name));
    const listed = new Set([...loose, ...index.unchecked, ...present, ...watched]);
    if (listed.size > changeLimits.looseFiles) throw new GitError("too_many");

    const kept = new Map<string, Seen>();
    const differences: Difference[] = [];
    for (const name of new Set([...listed, ...this.#loose.keys(), ...(last ? index.differences(last.index) : [])])) {
      const known = this.#loose.get(name);
      const isVouchedFor = !listed.has(name) && !known && index.get(name) !== undefined;
      const seen: Seen = isVouchedFor ? { version: index.get(name) } : await files.see(name, known);
      if (listed.has(name)) kept.set(copyOf(name), seen);
      if (!last || seen === known) continue;
      const [staged, stagedNow] = [last.index.get(name), index.get(name)];
      const before = known ? known.version : staged;
      if (this.#isSame(before, seen.version) && (seen.version?.id !== unreadId || seen.stamp === known?.stamp))
        continue;
      // A file that git has just stopped ignoring was there before, so it is not reported as new.
      const appearedAt = Math.max(seen.changedAt ?? startedAt, files.foldersChangedAt(name));
      if (!known && !staged && appearedAt < last.startedAt - clockMillis) continue;
      // Where git finds a file unchanged, the index has the id that the user's filters give it.
      const stored = listed.has(name) || stagedNow?.id === seen.version?.id ? undefined : stagedNow?.id;
      const after = seen.version && stored ? { ...seen.version, alike: [stored] } : seen.version;
      const isClean = (staged ?? stagedNow) !== undefined && (!listed.has(name) || stagedNow?.id === after?.id);
      differences.push({ name: copyOf(name), before, after, staged: staged?.id, isClean, changedAt: seen.changedAt });
    }
    this.#last = { index, indexStamp, startedAt };
    this.#loose = kept;
    return differences;
  }

  /**
   * Lists the index, the modified files and the untracked files. It retries if another git replaced the index
   * meanwhile.
   */
  async #list(retries = 2): Promise<Listed> {
    const reader = this.#reader;
    const stampNow = (): string => stampOf(statOf(join(reader.gitFolder, "index")));
    const indexStamp = stampNow();
    const [index, modified, untracked] = await Promise.all([
      this.#last?.indexStamp === indexStamp
        ? this.#last.index
        : reader.askFiles(["ls-files", "--stage", "-v", "-z"]).then((text) => new IndexListing(text)),
      // To look inside a submodule, git would run under that one's configuration.
      reader.askFiles(["diff-files", "--name-only", "-z", "--ignore-submodules=all"]),
      reader.askFiles(["ls-files", "--others", "-z", ...reader.excludeOptions()]),
    ]);
    if (stampNow() !== indexStamp && retries > 0) return this.#list(retries - 1);
    // A repository inside this one is listed as a folder.
    const loose = [...itemsIn(modified), ...itemsIn(untracked).filter((name) => !name.endsWith("/"))];
    return { index, indexStamp, loose };
  }

  #isSame(before: Version | undefined, after: Version | undefined): boolean {
    return before?.id === after?.id && (before?.mode === after?.mode || !this.#reader.trustsModes);
  }
}
