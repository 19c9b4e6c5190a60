// keys/checkpoint holds the newest checkpoint that has left the writer. It tells readers how much of
// the journal is signed, and it makes a shorter log a rollback.
import fs from "node:fs";
import { join } from "node:path";
import { readIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { type Checkpoint, openCheckpoint } from "../proofs/checkpoint.js";
import { native } from "./native.js";
import { loadChain } from "./public-keys.js";

export const publishedFile = "checkpoint";

/** One disk sector, so that it is overwritten in place, whole, for the price of one write. It has room for two signatures. */
export function paddedCheckpoint(checkpoint: Checkpoint): Buffer {
  const sector = Buffer.alloc(512, "\n");
  if (sector.write(checkpoint.note) < Buffer.byteLength(checkpoint.note))
    throw new Error("the checkpoint outgrew its sector");
  return sector;
}

export function readPublished(home: Home): Checkpoint {
  const path = join(home.keys, publishedFile);
  // A read may overlap the writer's overwrite, so only the same bad bytes twice count as damage.
  for (let before: string | undefined; ; ) {
    const note = `${readIfPresent(path)?.toString().replace(/\n+$/, "")}\n`;
    const chain = loadChain(home);
    try {
      return openCheckpoint(native, note, chain);
    } catch {
      if (note === before)
        throw new LedgerError("tampered", `${path} is missing, or is not a checkpoint that this log signed.`);
      before = note;
    }
  }
}

/** The writer's open handle on the file. */
export class Published {
  readonly #descriptor: number;

  constructor(home: Home) {
    this.#descriptor = fs.openSync(join(home.keys, publishedFile), "r+");
  }

  /**
   * Throws if the home was deleted. Its open files would still take writes, giving receipts that could never be proved.
   */
  requireOnDisk(): void {
    if (fs.fstatSync(this.#descriptor).nlink === 0)
      throw new LedgerError("home_invalid", "the home was deleted while the ledger ran, so it signs nothing more.");
  }

  /** Call only once the checkpoint's entries are fsynced: after a power loss this may lag the journal, never lead it. */
  write(checkpoint: Checkpoint): void {
    fs.writeSync(this.#descriptor, paddedCheckpoint(checkpoint), 0, 512, 0);
  }

  /** Keeps log/checkpoint, which is written next, from ever being ahead of this one on disk. */
  sync(): Promise<void> {
    return new Promise((resolve, reject) =>
      fs.fdatasync(this.#descriptor, (error) => (error ? reject(error) : resolve())),
    );
  }

  close(): void {
    fs.closeSync(this.#descriptor);
  }
}
