// Gives working files the ids that git would. Content is hashed as it is read and kept nowhere, and no link is followed.
import { createHash, type Hash } from "node:crypto";
import fs, { type BigIntStats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { unreadId } from "../../../ledger/commits/change.js";
import { GitError, nameOfText } from "../../../ledger/commits/git.js";
import { endOf } from "../details/repository.js";
import type { Version } from "./index-listing.js";
import { changeLimits } from "./limits.js";
import type { HashName } from "./repository-reader.js";

/** A file as it was last seen. It has no version if it was absent. */
export interface Seen {
  readonly version?: Version | undefined;
  /** While this stays the same, so does the content. */
  readonly stamp?: string | undefined;
  /** It was seen so soon after it changed that another change could leave the stamp as it is. */
  readonly isRacy?: boolean | undefined;
  readonly changedAt?: number | undefined;
}

const chunkBytes = 256 * 1024;
/** Git converts the line ends of text, and a file larger than this is not taken for text. */
const textBytes = 4 * 1024 * 1024;
const turnMillis = 10;

/** One scan's view of a working tree. Its paths are from the top, with one character for each byte. */
export class WorkingFiles {
  readonly #root: string;
  readonly #hashName: HashName;
  readonly #folders = new Map<string, BigIntStats | undefined>();
  readonly #deadline = performance.now() + changeLimits.scanMillis;
  #turnEnds = performance.now() + turnMillis;
  #usesLfs: boolean | undefined;
  readonly #attributes: string;

  constructor(root: string, hashName: HashName) {
    this.#root = nameOfText(root);
    this.#attributes = `${root}/.gitattributes`;
    this.#hashName = hashName;
  }

  /** Reads the file only if it may differ from `known`. */
  async see(path: string, known: Seen | undefined): Promise<Seen> {
    await this.#pause();
    const stats = this.hasFolderOf(path) ? this.#stat(path) : undefined;
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return {};
    const stamp = stampOf(stats);
    if (known?.stamp === stamp && !known.isRacy) return known;
    const changedAt = Number(stats.ctimeMs);
    const isRacy = Date.now() - changedAt < (stats.ctimeNs % 1_000_000n === 0n ? 2000 : 50);
    const mode = stats.isSymbolicLink() ? "120000" : stats.mode & 0o100n ? "100755" : "100644";
    const [id = unreadId, ...alike] = await this.#idsOf(path, stats).catch((error: unknown) =>
      error instanceof GitError ? Promise.reject(error) : [],
    );
    return { version: { id, mode, alike: alike.length > 0 ? alike : undefined }, stamp, isRacy, changedAt };
  }

  /** Whether real folders lead to a path. Git, too, takes a file behind a link to be gone. */
  hasFolderOf(path: string): boolean {
    const end = path.lastIndexOf("/");
    return end < 0 || this.#folder(path.slice(0, end)) !== undefined;
  }

  /** When a folder on the way to a path last changed, as it does when it is moved there. */
  foldersChangedAt(path: string): number {
    const folder = path.slice(0, Math.max(0, path.lastIndexOf("/")));
    return folder ? Math.max(Number(this.#folder(folder)?.ctimeMs ?? 0), this.foldersChangedAt(folder)) : 0;
  }

  #folder(path: string): BigIntStats | undefined {
    if (!this.#folders.has(path)) {
      // A forged index could name a path that leaves the tree.
      const stats = !/(^|\/)\.{0,2}$/.test(path) && this.hasFolderOf(path) ? this.#stat(path) : undefined;
      this.#folders.set(path, stats?.isDirectory() ? stats : undefined);
    }
    return this.#folders.get(path);
  }

  #stat(path: string): BigIntStats | undefined {
    return statOf(this.#fullPath(path));
  }

  async #idsOf(path: string, stats: BigIntStats): Promise<string[]> {
    if (stats.isSymbolicLink()) return [this.#idOf(fs.readlinkSync(this.#fullPath(path), "buffer"))];
    if (stats.size > changeLimits.fileBytes) return [];
    // It may have become a link or a pipe since it was looked at.
    const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
    const descriptor = fs.openSync(this.#fullPath(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    try {
      const opened = fs.fstatSync(descriptor);
      const isSame = opened.isFile() && opened.ino === Number(stats.ino) && opened.size <= changeLimits.fileBytes;
      return isSame ? await this.#idsOfContent(descriptor, opened.size) : [];
    } finally {
      fs.closeSync(descriptor);
    }
  }

  async #idsOfContent(descriptor: number, size: number): Promise<string[]> {
    this.#usesLfs ??= endOf(this.#attributes).includes("filter=lfs");
    const [blob, lfs] = [this.#blobHash(size), this.#usesLfs ? createHash("sha256") : undefined];
    const buffer = Buffer.allocUnsafe(size <= textBytes ? size : chunkBytes);
    for (let done = 0; done < size; await this.#pause()) {
      const start = size <= textBytes ? done : 0;
      const count = fs.readSync(descriptor, buffer, start, Math.min(buffer.length - start, size - done), done);
      if (count === 0) return [];
      for (const hash of [blob, lfs]) hash?.update(buffer.subarray(start, start + count));
      done += count;
    }
    const hasCrlf = size <= textBytes && buffer.includes("\r\n");
    const stored = [
      hasCrlf && buffer.toString("latin1").replaceAll("\r\n", "\n"),
      lfs && `version https://git-lfs.github.com/spec/v1\noid sha256:${lfs.digest("hex")}\nsize ${size}\n`,
    ];
    return [blob.digest("hex"), ...stored.flatMap((text) => (text ? this.#idOf(Buffer.from(text, "latin1")) : []))];
  }

  #idOf(content: Buffer): string {
    return this.#blobHash(content.length).update(content).digest("hex");
  }

  #blobHash(size: number): Hash {
    return createHash(this.#hashName).update(`blob ${size}\0`);
  }

  #fullPath(path: string): Buffer {
    return Buffer.from(`${this.#root}/${path}`, "latin1");
  }

  /** Lets the edge answer other hooks meanwhile. */
  async #pause(): Promise<void> {
    if (performance.now() < this.#turnEnds) return;
    if (performance.now() > this.#deadline) throw new GitError("timeout");
    await nextTurn();
    this.#turnEnds = performance.now() + turnMillis;
  }
}

export function statOf(path: string | Buffer): BigIntStats | undefined {
  try {
    return fs.lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A program can put a file's time of modification back, but not its time of change. */
export function stampOf(stats: BigIntStats | undefined): string {
  return stats ? [stats.ctimeNs, stats.mtimeNs, stats.size, stats.ino].join(" ") : "";
}
