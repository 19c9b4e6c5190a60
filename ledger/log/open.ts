import { join } from "node:path";
import { readIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { native } from "../keys/native.js";
import { loadChain } from "../keys/public-keys.js";
import { readPublished } from "../keys/published.js";
import { type Checkpoint, openCheckpoint } from "../proofs/checkpoint.js";
import type { KeyChain } from "../proofs/key-chain.js";
import type { TreeHead } from "../proofs/merkle.js";
import type { Verifier } from "../proofs/note.js";
import { sameBytes } from "../proofs/primitives.js";
import { readJournal } from "./journal.js";
import { Log } from "./log.js";
import { peekFrame } from "./sequenced-frame.js";

/** A log as of one signed checkpoint. */
export interface SignedLog {
  readonly log: Log;
  readonly checkpoint: Checkpoint;
  /** How much of it is in tiles. The rest came from the journal. */
  readonly storedSize: number;
  /** The journal's sealed frames, some of which may lie past the checkpoint. */
  readonly journal: readonly Buffer[];
}

/** Opens a home's log at its newest signed checkpoint, whether or not the writer is running. */
export function openLog(home: Home): SignedLog {
  // The writer moves entries from the journal to tiles. Reading in this order cannot miss any.
  const published = readPublished(home);
  const journal = readJournal(home.journal);
  const stored = readStored(home.log, () => loadChain(home));
  const log = new Log(home.log, stored ?? emptyTree);
  const storedSize = log.size;

  for (const sealed of journal) {
    const frame = log.size < published.size ? peekFrame(sealed) : undefined;
    if (!frame || frame.firstIndex > log.size) continue;
    for (const entry of frame.entries.slice(log.size - frame.firstIndex, published.size - frame.firstIndex))
      log.append(entry);
  }
  if (log.size < published.size) {
    throw new LedgerError(
      "rollback",
      `the log holds ${log.size} entries, but ${published.size} were signed. log/ or journal/ was cut short or put back to an older copy.`,
    );
  }
  if (!sameBytes(log.rootAt(published.size), published.root)) {
    const where = storedSize < published.size ? `journal/ (entries ${storedSize} to ${published.size - 1})` : "log/";
    throw new LedgerError("tampered", `${where} does not match the newest signed checkpoint.`);
  }
  return { log, checkpoint: stored && stored.size > published.size ? stored : published, storedSize, journal };
}

/** Opens a bare copy of a log/ folder, as an auditor would have it. */
export function openTiles(folder: string, keys: Verifier | KeyChain): SignedLog {
  const checkpoint = readStored(folder, () => keys);
  if (!checkpoint)
    throw new LedgerError("not_found", `${folder} has no checkpoint. Name a copy of a ledger's log/ folder.`);
  return { log: new Log(folder, checkpoint), checkpoint, storedSize: checkpoint.size, journal: [] };
}

const emptyTree: TreeHead = { size: 0, root: native.sha256(new Uint8Array()) };

/** The keys are read after the checkpoint, so that a rotation cannot come between them. */
function readStored(folder: string, loadKeys: () => Verifier | KeyChain): Checkpoint | undefined {
  const note = readIfPresent(join(folder, "checkpoint"))?.toString();
  if (note === undefined) return undefined;
  const keys = loadKeys();
  try {
    return openCheckpoint(native, note, keys);
  } catch {
    throw new LedgerError("tampered", "log/checkpoint is not a checkpoint that this log's key signed.");
  }
}
