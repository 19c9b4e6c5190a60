import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../../proto/errors.js";

/**
 * Forwards our standard input to a terminal, showing each piece to `onKeys` first. It returns a function that stops it.
 */
export function relayKeys(master: number, onKeys: (keys: Buffer) => void): () => void {
  let stopped = false;
  const type = async (keys: Buffer): Promise<void> => {
    onKeys(keys);
    for (let rest = keys; rest.length > 0 && !stopped; ) {
      try {
        rest = rest.subarray(writeSync(master, rest));
      } catch (error) {
        if (!hasCode(error, "EAGAIN")) return;
        // A long paste has filled the terminal, and must wait for the child to read.
        process.stdin.pause();
        await sleep(5);
      }
    }
    if (!stopped) process.stdin.resume();
  };
  process.stdin.on("data", type).on("error", () => {});
  return () => {
    stopped = true;
    process.stdin.off("data", type).destroy();
  };
}
