import { getPriority, setPriority } from "node:os";
import { listIfPresent } from "../infra/files.js";

/** Lowers this process's priority, so that a receipt or a gate's answer comes before a query when the cores are busy. */
export function lowerPriority(): void {
  const priority = Math.min(19, getPriority() + 4);
  // On Linux each thread has a priority of its own, which a new thread inherits.
  for (const thread of [0, ...listIfPresent("/proc/self/task").map(Number)]) {
    try {
      setPriority(thread, priority);
    } catch {
      // The thread has ended.
    }
  }
}
