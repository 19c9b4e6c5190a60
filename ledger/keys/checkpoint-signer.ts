// A rotation takes four durable steps, and the home is sound after each:
//   1. the new private key is saved as a draft;  2. the rotation is committed to the log;
//   3. keys/log.vkey gains the key, which then signs;  4. the retired private key is destroyed.
// A writer that starts after a crash finds the rotation in the journal or the stream and goes on from 3,
// or does not find it and drops the draft.
import { join } from "node:path";
import { replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import type { Log } from "../log/log.js";
import type { Checkpoint } from "../proofs/checkpoint.js";
import { formatChain, newestKey } from "../proofs/key-chain.js";
import type { TreeHead } from "../proofs/merkle.js";
import type { Signer, Verifier } from "../proofs/note.js";
import { recordIn } from "../state/record.js";
import { addLogKey, type Keyring, keepLogKeys, loadKeyring } from "./keyring.js";
import { native } from "./native.js";
import { chainFile } from "./public-keys.js";
import { applyRotation, rotationEvent, rotationType } from "./rotation.js";

/** Signs each checkpoint with the keys in force for it. Only the writer has one. */
export class CheckpointSigner {
  readonly #home: Home;
  #keyring: Keyring;
  /** The draft whose rotation is on its way into the log. */
  #incoming: Signer | undefined;
  /** Entries before this may be rotations. Other commits are signed without a look at their entries. */
  #watchUntil = 0;

  constructor(home: Home, keyring: Keyring) {
    this.#home = home;
    this.#keyring = keyring;
  }

  get key(): Verifier {
    return this.#keyring.log.verifier;
  }

  /** Signs a tree whose entries are durable. Those before `signedSize` were signed earlier. */
  sign(log: Log, signedSize: number, head: TreeHead): Checkpoint {
    this.follow(log, signedSize, head.size);
    return this.#keyring.signCheckpoint(head);
  }

  /** Says that a rotation may lie among the unsigned entries before `end`. */
  expectRotation(end: number): void {
    this.#watchUntil = end;
  }

  /** Makes a new key, and the record that hands the log to it as entry `index`. */
  draftRotation(index: number): Event {
    if (this.#incoming) throw new LedgerError("rotation_pending", 'a rotation is under way. See "ledger keys show".');
    this.expectRotation(index + 1);
    const from = this.#keyring.log;
    this.#incoming = addLogKey(this.#home);
    this.#keyring = loadKeyring(this.#home);
    return rotationEvent(from, this.#incoming, index);
  }

  /** Destroys the private keys that have no more use. Call it only once the writer has adopted every frame. */
  prune(retired: "keep_retired" | "drop_retired"): void {
    const { log, drafts, retiring } = this.#keyring;
    const kept = [log, ...(this.#incoming ? [this.#incoming] : []), ...(retired === "keep_retired" ? retiring : [])];
    if (kept.length === 1 + drafts.length + retiring.length) return;
    keepLogKeys(this.#home, kept);
    this.#keyring = loadKeyring(this.#home);
  }

  get signsTwice(): boolean {
    return this.#keyring.retiring.length > 0;
  }

  /** Takes up the rotations among entries [start, end), which are about to be signed. */
  follow(log: Log, start: number, end: number): void {
    if (this.#watchUntil <= start) return;
    for (const entry of log.entries(start, end)) {
      const { chain, drafts } = this.#keyring;
      if (recordIn(entry, rotationType) === undefined || chain.some(({ until }) => until === entry.index)) continue;
      const next = applyRotation(native, chain, entry);
      if (!drafts.some(({ verifier }) => verifier.text === newestKey(next).text)) {
        throw new LedgerError(
          "untrusted_key",
          `entry ${entry.index} hands the log to a key that keys/ lacks. Copy keys/secrets.json and keys/log.vkey from the home that rotated it.`,
        );
      }
      replaceFileSync(join(this.#home.keys, chainFile), formatChain(next));
      this.#keyring = loadKeyring(this.#home);
      this.#incoming = undefined;
    }
  }
}
