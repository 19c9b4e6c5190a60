// The records in force on a remote edge: its checked feed, then its own drafts that the ledger has yet to confirm.

import { LRUCache } from "lru-cache";
import type { Home } from "../../../infra/home.js";
import { native } from "../../../ledger/keys/native.js";
import { type Checkpoint, peekCheckpoint } from "../../../ledger/proofs/checkpoint.js";
import type { KeyChain } from "../../../ledger/proofs/key-chain.js";
import { requireInclusion } from "../../../ledger/proofs/tlog-proof.js";
import { foldRecords, type RecordFold } from "../../../ledger/state/record.js";
import {
  chainIn,
  emptyFeed,
  type FeedAnswer,
  type FeedDigest,
  formatDigest,
  openFeed,
  ownTypes,
  withRecord,
} from "../../../ledger/team/feed.js";
import { readDrafts, readFeed, withDrafts, writeDrafts, writeFeed } from "../../../ledger/team/feed-files.js";
import { storeVaultPublicKey } from "../../../ledger/vault/public-key.js";
import { toBase64 } from "../../../proto/base64.js";
import { decodeEntry, type Entry } from "../../../proto/entry.js";
import { hasCode, LedgerError, messageOf } from "../../../proto/errors.js";
import type { Witness } from "./witness.js";

export class EdgeRecords {
  readonly #home: Home;
  readonly #pinned: string | undefined;
  readonly #followers: { add(entry: Entry): void; restart(): void }[] = [];
  readonly #confirmedIds = new LRUCache<string, true>({ max: 1024 });
  #records: Entry[];
  #drafts: Entry[];
  #digest: FeedDigest;
  /** Whether the file of records is just what memory holds. A crash or a failed write can leave it otherwise. */
  #isStored = false;
  #storedAt = 0;
  /** Nothing until a feed has been checked. */
  chain: KeyChain | undefined;
  confirmedAt: number;

  constructor(home: Home, pinned: string | undefined) {
    const stored = readFeed(home, pinned);
    this.#home = home;
    this.#pinned = pinned;
    this.#records = stored?.records ?? [];
    this.#digest = stored?.digest ?? emptyFeed;
    this.#drafts = withDrafts(this.#records, readDrafts(home)).slice(this.#records.length);
    this.chain = stored?.chain;
    // A clock that has been set back must not make the records new again.
    this.confirmedAt = stored && stored.confirmedAt <= Date.now() + 60_000 ? stored.confirmedAt : 0;
  }

  get drafts(): readonly Entry[] {
    return this.#drafts;
  }

  get newestIndex(): number {
    return this.#records.at(-1)?.index ?? -1;
  }

  follow<State>(fold: RecordFold<State>): () => State {
    const whole = (): State => foldRecords(fold, [...this.#records, ...this.#drafts]);
    let state = whole();
    this.#followers.push({
      add(entry) {
        if (fold.types.includes(entry.event.record?.type ?? "")) state = fold.evolve(state, entry);
      },
      restart() {
        state = whole();
      },
    });
    return () => state;
  }

  /** Checks the server's answer to a request with this nonce, and puts its records in force. */
  async accept(answer: FeedAnswer, asked: { nonce: string; member: string }, witness: Witness): Promise<void> {
    const { records, chain, digest, checkpoint, vaultKey } = this.#check(answer, asked, witness);
    await witness.keep(checkpoint);
    const isFirst = this.chain === undefined;
    const drafted = new Set(this.#drafts.map(({ event }) => event.id));
    for (const entry of records) {
      this.#records.push(entry);
      this.#confirmedIds.set(entry.event.id, true);
      if (!drafted.has(entry.event.id)) for (const follower of this.#followers) follower.add(entry);
    }
    const waiting = this.#drafts.length;
    this.#drafts = this.#drafts.filter(({ event }) => !records.some((entry) => entry.event.id === event.id));
    if (isFirst) for (const follower of this.#followers) follower.restart();
    [this.chain, this.#digest, this.confirmedAt] = [chain, digest, Date.now()];

    // An idle edge should not write at every answer. A minute's error in the time is on the safe side.
    if (this.#isStored && records.length === 0 && Date.now() - this.#storedAt < 60_000) return;
    const added = this.#isStored ? { records, whole: false } : { records: this.#records, whole: true };
    this.#isStored = false;
    try {
      await writeFeed(this.#home, added, { statement: answer.statement, confirmedAt: this.confirmedAt });
      if (this.#drafts.length < waiting) writeDrafts(this.#home, this.#drafts);
      if (vaultKey) storeVaultPublicKey(this.#home, vaultKey);
      [this.#isStored, this.#storedAt] = [true, Date.now()];
    } catch (error) {
      // A freeze must take effect even when the disk is full. The next answer writes the whole copy again.
      if (!hasCode(error, "ENOSPC", "EDQUOT")) throw error;
    }
  }

  /** Puts one of the edge's own records in force before the ledger has confirmed it. */
  addDraft(entry: Entry): void {
    const { id, record } = entry.event;
    // An alert's freeze must stop the next call, even while the server is out of reach.
    const isKnown = this.#confirmedIds.get(id) || this.#drafts.some(({ event }) => event.id === id);
    if (isKnown || ![...ownTypes, "freeze"].includes(record?.type ?? "")) return;
    this.#drafts.push(entry);
    for (const follower of this.#followers) follower.add(entry);
    writeDrafts(this.#home, this.#drafts);
  }

  /** The ledger has refused the draft, or it was lost on its way. */
  dropDrafts(isDropped: (draft: Entry) => boolean): void {
    if (!this.#drafts.some(isDropped)) return;
    this.#drafts = this.#drafts.filter((draft) => !isDropped(draft));
    for (const follower of this.#followers) follower.restart();
    writeDrafts(this.#home, this.#drafts);
  }

  #check(answer: FeedAnswer, { nonce, member }: { nonce: string; member: string }, witness: Witness) {
    try {
      const records = answer.records.map(({ index, entry }) => decodeEntry(Buffer.from(entry, "base64"), index));
      const changesKeys = records.some(({ event }) => event.record?.type === "rotation");
      const pinned = this.#pinned ?? this.chain?.[0].verifier.text;
      const chain = this.chain && !changesKeys ? this.chain : chainIn([...this.#records, ...records], pinned);
      // Check the nonce first, so that a replayed old answer is not mistaken for a rewritten history.
      const statement = openFeed(answer.statement, chain);
      if (statement.nonce !== nonce || statement.member !== member) throw new Error("it answers another request.");
      if (!isAbout(statement, peekCheckpoint(answer.checkpoint))) throw new Error("its checkpoint was changed.");
      const checkpoint = witness.check(answer, chain);
      for (const [place, { bytes, index }] of records.entries())
        requireInclusion(native, bytes, index, answer.records[place]?.proof ?? [], checkpoint);
      const digest = records.reduce(withRecord, this.#digest);
      if (formatDigest(digest) !== statement.digest) throw new Error("records were left out or added.");
      return { records, chain, digest, checkpoint, vaultKey: statement.vaultKey };
    } catch (error) {
      if (hasCode(error, "history_conflict")) throw error;
      // A server that was restored to before a rotation signs with a key that this edge knows to be retired.
      if (this.chain && this.chain.length > 1) this.#suspectRollback(answer, this.chain, nonce, witness);
      throw new LedgerError(
        "feed_invalid",
        `the server's answer does not hold: ${messageOf(error)} It was ignored, and the last checked policy stays in force. Check what stands between this machine and the server.`,
      );
    }
  }

  #suspectRollback(answer: FeedAnswer, chain: KeyChain, nonce: string, witness: Witness): void {
    for (const { verifier } of chain.slice(0, -1)) {
      try {
        if (openFeed(answer.statement, [{ verifier }]).nonce === nonce) witness.check(answer, [{ verifier }]);
      } catch (error) {
        if (hasCode(error, "history_conflict")) throw error;
      }
    }
  }
}

function isAbout(statement: { size: number; root: string }, { size, root }: Checkpoint): boolean {
  return statement.size === size && statement.root === toBase64(root);
}
