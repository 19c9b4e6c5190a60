import { join } from "node:path";
import { replaceFile } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { IndexWriter } from "../index/writer.js";
import { CheckpointSigner, mayBeRotation } from "../keys/checkpoint-signer.js";
import type { Keyring } from "../keys/keyring.js";
import { requireLoggedKeys } from "../keys/logged-keys.js";
import { Published } from "../keys/published.js";
import { Journal } from "../log/journal.js";
import type { Log } from "../log/log.js";
import { openLog } from "../log/open.js";
import { isAuthentic, peekFrame, type SequencedFrame } from "../log/sequenced-frame.js";
import { writeTiles } from "../log/tile-writer.js";
import type { Checkpoint } from "../proofs/checkpoint.js";
import type { TreeHead } from "../proofs/merkle.js";
import { sameBytes } from "../proofs/primitives.js";

/** Start-up proves this many of the newest entries, so that its time does not grow with the log. */
const entriesCheckedAtStart = 16_384;

/** The writer's files: journal, tiles, index and the published checkpoint. The caller holds the writer's lock. */
export class Store {
  readonly home: Home;
  readonly log: Log;
  readonly index: IndexWriter;
  readonly frameKey: Buffer;
  /** The newest signed checkpoint. `log` may hold later entries that are not yet durable. */
  checkpoint: Checkpoint;
  readonly signer: CheckpointSigner;
  /** A checkpoint with cosignatures, which log/checkpoint gains if it is of the same tree. */
  cosigned: Checkpoint | undefined;
  readonly #journal: Journal;
  readonly #published: Published;
  #storedSize: number;

  private constructor(home: Home, keyring: Keyring, index: IndexWriter, opened: ReturnType<typeof openLog>) {
    this.home = home;
    this.log = opened.log;
    this.index = index;
    this.frameKey = keyring.derive("frame key v1");
    this.checkpoint = opened.checkpoint;
    this.#storedSize = opened.storedSize;
    this.signer = new CheckpointSigner(home, keyring);
    this.#journal = new Journal(home.journal);
    this.#published = new Published(home);
  }

  /** Opens the home for writing, and takes up whatever the journal holds past the last checkpoint. */
  static async open(home: Home, keyring: Keyring): Promise<Store> {
    const opened = openLog(home);
    const { log } = opened;
    for (let index = Math.max(0, log.size - entriesCheckedAtStart); index < log.size; index += 1) log.leaf(index);
    const store = new Store(home, keyring, await IndexWriter.open(home.index, log, keyring.auditor), opened);
    requireLoggedKeys(keyring.chain, log, store.index.reader());

    for (const sealed of opened.journal) {
      const frame = store.openFrame(sealed);
      if (frame?.firstIndex === log.size) store.adopt(frame);
    }
    // The crashed writer may have written those frames and never fsynced them.
    await store.#journal.sync();
    store.#sign({ size: log.size, root: log.root() });
    await store.writeBehind();
    await store.#journal.clear();
    return store;
  }

  /** Adds an entry in memory. It is promised to nobody until `commit`. */
  append(entry: Uint8Array, keys = this.index.keysOf(entry)): number {
    const index = this.log.size;
    this.log.append(entry);
    this.index.add(keys, index);
    return index;
  }

  /** A sealed frame's contents, if this log's writer sealed it. */
  openFrame(sealed: Uint8Array): SequencedFrame | undefined {
    const frame = isAuthentic(sealed, this.frameKey) ? peekFrame(sealed) : undefined;
    return frame?.origin === this.checkpoint.origin ? frame : undefined;
  }

  /** Appends a frame that an earlier writer sequenced. It must extend this log's root. */
  adopt(frame: SequencedFrame): void {
    if (frame.firstIndex !== this.log.size || !sameBytes(frame.previousRoot, this.log.root())) {
      throw new LedgerError(
        "rollback",
        `a frame was sequenced from entry ${frame.firstIndex} that does not extend this log of ${this.log.size}.`,
      );
    }
    for (const entry of frame.entries) this.append(entry);
    if (frame.entries.some(mayBeRotation)) this.signer.expectRotation(this.log.size);
  }

  /** Makes frames durable, and only then signs the tree that they lead to. */
  async commit(frames: readonly Buffer[], head: TreeHead): Promise<void> {
    await this.#journal.append(this.checkpoint.size, frames);
    this.#sign(head);
  }

  /** Brings tiles and index up to the newest checkpoint, and trims the journal. Never run two at once. */
  async writeBehind(): Promise<void> {
    const { checkpoint } = this;
    if (checkpoint.size > this.#storedSize) {
      await this.#published.sync();
      await writeTiles(this.log, this.#storedSize, checkpoint);
      this.#storedSize = checkpoint.size;
      this.log.forget(checkpoint.size);
      await this.#journal.trim(checkpoint.size);
    }
    const { cosigned } = this;
    this.cosigned = undefined;
    if (cosigned?.size === this.#storedSize) await replaceFile(join(this.log.folder, "checkpoint"), cosigned.note);
    else if (cosigned && cosigned.size > this.#storedSize) this.cosigned = cosigned;
    await this.index.seal(checkpoint.size);
    this.index.sweep("after_grace");
  }

  /** Leaves everything in tiles. No commit may be in progress. */
  async close(): Promise<void> {
    await this.writeBehind();
    await this.#journal.clear();
    this.index.sweep("now");
    this.#published.close();
  }

  #sign(head: TreeHead): void {
    const checkpoint = this.signer.sign(this.log, this.checkpoint.size, head);
    this.#published.write(checkpoint);
    this.checkpoint = checkpoint;
  }
}
