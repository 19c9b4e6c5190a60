// Every edge is a witness: it keeps the newest checkpoint that it has seen, and accepts only one that extends it.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent, replaceFile, replaceFileSync } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { native } from "../../../ledger/keys/native.js";
import { type Checkpoint, openCheckpoint, peekCheckpoint } from "../../../ledger/proofs/checkpoint.js";
import type { KeyChain } from "../../../ledger/proofs/key-chain.js";
import { checkConsistency } from "../../../ledger/proofs/merkle.js";
import type { Extension } from "../../../ledger/team/feed.js";
import { LedgerError } from "../../../proto/errors.js";

export class Witness {
  readonly #home: Home;
  readonly #path: string;
  #known: Checkpoint | undefined;

  constructor(home: Home) {
    this.#home = home;
    this.#path = join(home.edge, "checkpoint");
    const note = readIfPresent(this.#path)?.toString();
    this.#known = note ? peekCheckpoint(note) : undefined;
  }

  /** The size of the tree that the server must prove its own to extend. */
  get size(): number {
    return this.#known?.size ?? 0;
  }

  /** The server's checkpoint, if the log's key signed it and it extends the known one. */
  check({ checkpoint: note, consistency }: Extension, keys: KeyChain): Checkpoint {
    const known = this.#known;
    if (note === known?.note) return known;
    const checkpoint = openCheckpoint(native, note, keys, "the server's checkpoint");
    const proof = consistency.map((node) => Buffer.from(node, "base64"));
    if (!known || checkConsistency(native, known, proof, checkpoint)) return checkpoint;
    throw this.#conflict(known, checkpoint);
  }

  /** Stores a checkpoint that `check` returned. Call it before acting on the answer that the checkpoint came with. */
  async keep(checkpoint: Checkpoint): Promise<void> {
    if (checkpoint.size === this.#known?.size) return;
    this.#known = checkpoint;
    // On a full disk the older checkpoint stays, and it still detects any change to the entries that it covers.
    await replaceFile(this.#path, checkpoint.note).catch(() => {});
  }

  /** Both signed checkpoints are kept, since together they are the proof. */
  #conflict(known: Checkpoint, offered: Checkpoint): LedgerError {
    const folder = join(this.#home.root, "conflicts", String(known.size));
    if (!existsSync(join(folder, "offered.checkpoint"))) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      replaceFileSync(join(folder, "known.checkpoint"), known.note);
      replaceFileSync(join(folder, "offered.checkpoint"), offered.note);
    }
    return new LedgerError(
      "history_conflict",
      `the server's log of ${offered.size} entries does not extend the log of ${known.size} that it signed before, so it was restored or rewritten. This machine sends it nothing. Give the two checkpoints in ${folder} to your security team, and run "ledger join" again once they say so.`,
    );
  }
}
