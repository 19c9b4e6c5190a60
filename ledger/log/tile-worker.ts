// The thread that tile-thread.ts starts.
import { parentPort } from "node:worker_threads";
import { type WriteTiles, writeTiles } from "./tile-writer.js";

parentPort?.on("message", async (job: Parameters<WriteTiles>) => {
  await writeTiles(...job);
  parentPort?.postMessage("written");
});
