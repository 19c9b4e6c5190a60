import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { listIfPresent, replaceFile, syncPath } from "../../infra/files.js";

export interface TileFile {
  /** Relative to the log's folder. */
  readonly path: string;
  readonly isFull: boolean;
  readonly bytes: Uint8Array;
}

/** Adds tiles to a log's folder, and then the signed checkpoint that covers them. */
export type WriteTiles = (folder: string, tiles: Iterable<TileFile>, checkpoint: string) => Promise<void>;

/** Leaves threads free for the journal's fsync. */
const filesAtOnce = 8;

/** A crash at any point leaves a valid log. */
export const writeTiles: WriteTiles = async (folder, tiles, checkpoint) => {
  const written: { path: string; isFull: boolean }[] = [];
  const folders = new Set<string>();
  const queue = tiles[Symbol.iterator]();
  const writeSome = async (): Promise<void> => {
    for (let next = queue.next(); !next.done; next = queue.next()) {
      const path = join(folder, next.value.path);
      if (!folders.has(dirname(path))) {
        fs.mkdirSync(dirname(path), { recursive: true });
        // A folder that is already there may be from a writer that died before it had synced the parent.
        for (let child = path; child.length > folder.length; child = dirname(child)) folders.add(dirname(child));
      }
      written.push({ path, isFull: next.value.isFull });
      await replaceFile(path, next.value.bytes);
    }
  };
  await Promise.all(Array.from({ length: filesAtOnce }, writeSome));
  // The checkpoint must never name a tile that a power loss could take.
  await Promise.all([...folders].map(syncPath));
  await replaceFile(join(folder, "checkpoint"), checkpoint);
  // And the journal, which is trimmed next, must not go before the checkpoint is safe.
  await syncPath(folder);

  for (const { path, isFull } of written) await removeSuperseded(path, isFull);
};

/** Narrower copies of a tile hold nothing that it lacks, and would fill the disk. */
async function removeSuperseded(path: string, isFull: boolean): Promise<void> {
  if (isFull) {
    if (fs.existsSync(`${path}.p`)) await fs.promises.rm(`${path}.p`, { recursive: true });
    return;
  }
  const others = listIfPresent(dirname(path)).filter((name) => name !== basename(path));
  for (const name of others) await fs.promises.unlink(join(dirname(path), name));
}
