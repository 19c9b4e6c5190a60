import { countAt, encodeBundle, hashBytes, type Level, levelsOf, tilePath, tileWidth } from "./layout.js";
import type { Log } from "./log.js";
import type { TileFile } from "./tile-writer.js";

/** The files that take a log's folder from `storedSize` entries to `size`. Each is made only when it is asked for. */
export function* changedTiles(log: Log, storedSize: number, size: number): Generator<TileFile> {
  const levels: Level[] = ["entries", ...levelsOf(size)];
  for (const level of levels) {
    const [before, now] = [countAt(level, storedSize), countAt(level, size)];
    for (let tile = Math.floor(before / tileWidth); before < now && tile * tileWidth < now; tile += 1) {
      const width = Math.min(tileWidth, now - tile * tileWidth);
      yield {
        path: tilePath(level, tile, width),
        isFull: width === tileWidth,
        bytes: bytesOf(log, level, tile, width),
      };
    }
  }
}

function bytesOf(log: Log, level: Level, tile: number, width: number): Uint8Array {
  if (level !== "entries") return log.hashTile(level, tile).subarray(0, width * hashBytes);
  const entries = [];
  for (let place = 0; place < width; place += 1) entries.push(log.leaf(tile * tileWidth + place));
  return encodeBundle(entries);
}
