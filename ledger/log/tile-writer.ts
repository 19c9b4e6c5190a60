import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { listIfPresent, replaceFile, syncPath } from "../../infra/files.js";
import type { Checkpoint } from "../proofs/checkpoint.js";
import { countAt, encodeBundle, hashBytes, type Level, levelsOf, tilePath, tileWidth } from "./layout.js";
import type { Log } from "./log.js";

interface Tile {
  readonly level: Level;
  readonly tile: number;
  readonly width: number;
}

/** Leaves threads free for the journal's fsync. */
const filesAtOnce = 8;

/** Brings the log's folder, or a copy of it, from `storedSize` up to `checkpoint`. A crash at any point leaves a valid log. */
export async function writeTiles(
  log: Log,
  storedSize: number,
  checkpoint: Checkpoint,
  target = log.folder,
): Promise<void> {
  const levels: Level[] = ["entries", ...levelsOf(checkpoint.size)];
  const tiles = levels.flatMap((level) => changedTiles(level, storedSize, checkpoint.size));
  const pathOf = ({ level, tile, width }: Tile): string => join(target, tilePath(level, tile, width));

  const folders = new Set(tiles.map((tile) => dirname(pathOf(tile))));
  for (const folder of [...folders]) {
    fs.mkdirSync(folder, { recursive: true });
    // A folder that is already there may be from a writer that died before it had synced the parent.
    for (let child = folder; child.length > target.length; child = dirname(child)) folders.add(dirname(child));
  }
  const queue = tiles.values();
  const writeSome = async (): Promise<void> => {
    for (const tile of queue) await replaceFile(pathOf(tile), bytesOf(log, tile));
  };
  await Promise.all(Array.from({ length: filesAtOnce }, writeSome));
  // The checkpoint must never name a tile that a power loss could take.
  await Promise.all([...folders].map(syncPath));
  await replaceFile(join(target, "checkpoint"), checkpoint.note);
  // And the journal, which is trimmed next, must not go before the checkpoint is safe.
  await syncPath(target);

  for (const tile of tiles) await removeSuperseded(pathOf(tile), tile.width);
}

function changedTiles(level: Level, oldSize: number, size: number): Tile[] {
  const [before, now] = [countAt(level, oldSize), countAt(level, size)];
  const tiles = [];
  for (let tile = Math.floor(before / tileWidth); before < now && tile * tileWidth < now; tile += 1) {
    tiles.push({ level, tile, width: Math.min(tileWidth, now - tile * tileWidth) });
  }
  return tiles;
}

function bytesOf(log: Log, { level, tile, width }: Tile): Uint8Array {
  if (level !== "entries") return log.hashTile(level, tile).subarray(0, width * hashBytes);
  return encodeBundle(Array.from({ length: width }, (_, place) => log.leaf(tile * tileWidth + place)));
}

/** Narrower copies of a tile hold nothing that it lacks, and would fill the disk. */
async function removeSuperseded(path: string, width: number): Promise<void> {
  if (width === tileWidth) {
    if (fs.existsSync(`${path}.p`)) await fs.promises.rm(`${path}.p`, { recursive: true });
    return;
  }
  const others = listIfPresent(dirname(path)).filter((name) => name !== basename(path));
  for (const name of others) await fs.promises.unlink(join(dirname(path), name));
}
