import { join } from "node:path";
import { replaceFile, syncPath } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { type Leadership, leadershipFold, nodeOf } from "../cluster/leadership.js";
import { isRecordKey } from "../index/keys.js";
import { IndexWriter } from "../index/writer.js";
import { CheckpointSigner } from "../keys/checkpoint-signer.js";
import type { Keyring } from "../keys/keyring.js";
import { requireLoggedKeys } from "../keys/logged-keys.js";
import { native } from "../keys/native.js";
import { loadChain } from "../keys/public-keys.js";
import { Published } from "../keys/published.js";
import { rotationType } from "../keys/rotation.js";
import { changedTiles } from "../log/changed-tiles.js";
import { Journal } from "../log/journal.js";
import type { Log } from "../log/log.js";
import { openLog } from "../log/open.js";
import { isAuthentic, peekFrame, type SequencedFrame } from "../log/sequenced-frame.js";
import { writeTiles } from "../log/tile-writer.js";
import { type Checkpoint, openCheckpoint } from "../proofs/checkpoint.js";
import type { TreeHead } from "../proofs/merkle.js";
import { sameBytes } from "../proofs/primitives.js";
import { foldRecords } from "../state/record.js";

/** Start-up proves this many of the newest entries, so that its time does not grow with the log. */
const entriesCheckedAtStart = 16_384;

/** The most that may be signed and not yet in tiles. It is all held in memory, and every reader replays it from the journal. */
export const maxUnstoredBytes = 32 * 1024 * 1024;

/** The writer's files: journal, tiles, index and the published checkpoint. The caller holds the writer's lock. */
export class Store {
  readonly home: Home;
  readonly log: Log;
  readonly index: IndexWriter;
  readonly frameKey: Buffer;
  /** The newest signed checkpoint. `log` may hold later entries that are not yet durable. */
  checkpoint: Checkpoint;
  readonly signer: CheckpointSigner;
  /** A running service replaces this with one that works on another thread. */
  writeTiles = writeTiles;
  /** Hears whenever `writeBehind` has something new to do. */
  onBehind: (() => void) | undefined;
  /** How much of `log` would survive a power loss. */
  durableSize: number;
  readonly node: string;
  /** As of the end of `log`, signed or not. */
  leadership: Leadership;
  readonly #unsignedRecords: Entry[] = [];
  readonly #journal: Journal;
  readonly #published: Published;
  #storedSize: number;
  #cosigned: Checkpoint | undefined;
  /** Running totals of the frames' bytes at each stage. */
  readonly #bytes = { journaled: 0, signed: 0, stored: 0 };
  #writingBehind: Promise<void> = Promise.resolve();

  private constructor(home: Home, keyring: Keyring, index: IndexWriter, opened: ReturnType<typeof openLog>) {
    this.home = home;
    this.log = opened.log;
    this.index = index;
    this.frameKey = keyring.derive("frame key v1");
    this.checkpoint = opened.checkpoint;
    this.#storedSize = opened.storedSize;
    this.durableSize = opened.log.size;
    this.node = nodeOf(home);
    this.leadership = foldRecords(leadershipFold, index.reader().records(leadershipFold.types));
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

    const unsigned = opened.journal.filter((sealed) => {
      const frame = store.openFrame(sealed);
      return (
        frame &&
        frame.firstIndex <= log.size &&
        frame.firstIndex + frame.entries.length > log.size &&
        store.adopt(frame)
      );
    });
    await store.writeBehind();
    // The crashed writer may have renamed log/checkpoint and not synced it. The journal must not go before it is safe.
    await syncPath(home.log);
    // This drops a torn tail, and fsyncs frames that the crashed writer may only have written.
    await store.#journal.restart(store.checkpoint.size, unsigned);
    store.durableSize = log.size;
    if (store.leadsAlone) store.sign({ size: log.size, root: log.root() });
    return store;
  }

  /** Whether this node may sign with nobody's confirmation. */
  get leadsAlone(): boolean {
    return this.leadership.leader === this.node && this.leadership.standby === undefined;
  }

  /** Adds an entry in memory. It is promised to nobody until it is signed. */
  append(entry: Uint8Array, keys = this.index.keysOf(entry)): number {
    const index = this.log.size;
    this.log.append(entry);
    this.index.add(keys, index);
    if (keys.some(isRecordKey)) this.#noteRecord(decodeEntry(entry, index));
    return index;
  }

  /** A sealed frame's contents, if this log's writer sealed it. */
  openFrame(sealed: Uint8Array): SequencedFrame | undefined {
    const frame = isAuthentic(sealed, this.frameKey) ? peekFrame(sealed) : undefined;
    return frame?.origin === this.checkpoint.origin ? frame : undefined;
  }

  /** Appends what is new of a frame that another writer sequenced, and says whether anything was. It must fit this log. */
  adopt({ firstIndex, previousRoot, entries }: SequencedFrame): boolean {
    const { log } = this;
    const held = log.size - firstIndex;
    const fits =
      held >= 0 &&
      sameBytes(previousRoot, log.rootAt(firstIndex)) &&
      entries.slice(0, held).every((entry, place) => sameBytes(entry, log.leaf(firstIndex + place)));
    if (!fits) {
      throw new LedgerError(
        "rollback",
        `a frame was sequenced from entry ${firstIndex} that does not fit this log of ${log.size}.`,
      );
    }
    for (const entry of entries.slice(held)) this.append(entry);
    return held < entries.length;
  }

  /** Makes durable the frames that bring the log to `size`. It waits for the tiles if they are too far behind. */
  async persist(frames: readonly Buffer[], size: number): Promise<void> {
    const bytes = this.#bytes;
    if (bytes.signed - bytes.stored > maxUnstoredBytes) await this.writeBehind();
    if (frames.length > 0) await this.#journal.append(this.durableSize, frames);
    for (const frame of frames) bytes.journaled += frame.length;
    this.durableSize = size;
  }

  /** Signs a tree that is durable, here and on the standby. Returns the records that this commits. */
  sign(head: TreeHead): Entry[] {
    if (head.size === this.checkpoint.size) return [];
    this.#published.requireOnDisk();
    return this.#publish(this.signer.sign(this.log, this.checkpoint.size, head));
  }

  /** Takes the leader's checkpoint of a tree that is durable here. */
  acceptSigned(checkpoint: Checkpoint): void {
    this.signer.follow(this.log, this.checkpoint.size, checkpoint.size);
    this.#publish(openCheckpoint(native, checkpoint.note, loadChain(this.home)));
  }

  /** Offers a checkpoint with cosignatures, which log/checkpoint gains if it is of the same tree. */
  offerCosigned(checkpoint: Checkpoint): void {
    this.#cosigned = checkpoint;
    this.onBehind?.();
  }

  /** Brings tiles and index up to the newest checkpoint, and trims the journal. After one failure, every call fails. */
  writeBehind(): Promise<void> {
    this.#writingBehind = this.#writingBehind.then(() => this.#writeBehind());
    return this.#writingBehind;
  }

  async #writeBehind(): Promise<void> {
    const { checkpoint } = this;
    const signedBytes = this.#bytes.signed;
    if (checkpoint.size > this.#storedSize) {
      await this.#published.sync();
      await this.writeTiles(
        this.log.folder,
        changedTiles(this.log, this.#storedSize, checkpoint.size),
        checkpoint.note,
      );
      this.#storedSize = checkpoint.size;
      this.log.forget(checkpoint.size);
      await this.#journal.trim(checkpoint.size);
    }
    this.#bytes.stored = signedBytes;
    const cosigned = this.#cosigned;
    this.#cosigned = undefined;
    if (cosigned?.size === this.#storedSize) await replaceFile(join(this.log.folder, "checkpoint"), cosigned.note);
    else if (cosigned && cosigned.size > this.#storedSize) this.#cosigned = cosigned;
    await this.index.seal(checkpoint.size);
    this.index.sweep("after_grace");
  }

  /** Leaves all that is signed in tiles. No commit may be in progress. A standby has promised to keep the rest. */
  async close(unsigned: "keep_unsigned" | "drop_unsigned" = "keep_unsigned"): Promise<void> {
    await this.writeBehind();
    if (unsigned === "drop_unsigned" || this.durableSize === this.checkpoint.size)
      await this.#journal.restart(this.checkpoint.size, []);
    this.index.sweep("now");
    this.#published.close();
  }

  #noteRecord(record: Entry): void {
    this.#unsignedRecords.push(record);
    const type = record.event.record?.type ?? "";
    if (type === rotationType) this.signer.expectRotation(record.index + 1);
    if (leadershipFold.types.includes(type)) this.leadership = leadershipFold.evolve(this.leadership, record);
  }

  #publish(checkpoint: Checkpoint): Entry[] {
    this.#published.write(checkpoint);
    this.checkpoint = checkpoint;
    this.#bytes.signed = this.#bytes.journaled;
    this.onBehind?.();
    const committed = this.#unsignedRecords.filter(({ index }) => index < checkpoint.size);
    this.#unsignedRecords.splice(0, committed.length);
    return committed;
  }
}
