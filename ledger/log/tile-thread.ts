// Making two files for every 256 entries would take a third of the thread that orders and signs them.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { WriteTiles } from "./tile-writer.js";

/** `writeTiles` on a thread of its own, which starts at the first call. Await each call, and make none after a failure. */
export function writeTilesOnThread(): WriteTiles {
  let worker: Worker | undefined;
  return async (folder, tiles, checkpoint) => {
    // With the process's arguments, a preload can tell which service the thread belongs to.
    worker ??= new Worker(new URL("tile-worker.js", import.meta.url), { argv: process.argv.slice(2) });
    worker.postMessage([folder, [...tiles], checkpoint] satisfies Parameters<WriteTiles>);
    // A failure ends the thread, and is thrown here.
    await once(worker, "message");
  };
}
