// Holds `sql.memoryMegabytes` as the resident memory of the whole process. DuckDB's own limit cannot do that: it does not
// count a query's result or a long text, and a query can ignore an interrupt.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Config } from "../../infra/config.js";
import { collectGarbage } from "../../infra/garbage.js";

/** Node and DuckDB need about this much to project and to answer at all, so a lower setting limits only DuckDB's buffers. */
const smallestProcess = 512;

/** Each is in MiB. */
export interface MemoryLimits {
  /** What DuckDB may use for its tables and operators. */
  readonly duckdb: number;
  /** The resident size at which queries are interrupted. */
  readonly interrupt: number;
  /** The resident size at which the process is killed. It leaves room for what a query can take between two looks. */
  readonly kill: number;
}

export function memoryLimits({ memoryMegabytes }: Pick<Config["sql"], "memoryMegabytes">): MemoryLimits {
  const whole = Math.max(memoryMegabytes, smallestProcess);
  const duckdb = Math.min(memoryMegabytes, Math.floor(0.75 * whole) - 160);
  return { duckdb, interrupt: whole - 128, kill: whole - 64 };
}

export function residentMegabytes(): number {
  return process.memoryUsage.rss() / 2 ** 20;
}

/** The size at which the guard thread kills the process, and how many queries it is guarding. */
const shared = new Int32Array(new SharedArrayBuffer(8));
let guarding: Promise<void> | undefined;

/** Starts the guard's thread, once. A query can take a gigabyte sooner than a thread can start. */
export function startGuard(): Promise<void> {
  guarding ??= (async () => {
    const guard = new Worker(new URL("memory-guard.js", import.meta.url), { workerData: shared, execArgv: [] });
    await once(guard, "message");
    guard.unref();
    // An ordinary exit would stop the guard's thread first, and then wait for a query that is still growing.
    process.on("exit", () => Atomics.load(shared, 1) > 0 && process.kill(process.pid, "SIGKILL"));
  })();
  return guarding;
}

/**
 * Kills the process if it grows past `megabytes`, until the result is called. A thread of its own watches, because the
 * main one may be busy converting the very value that is too large.
 */
export async function killAbove(megabytes: number): Promise<() => void> {
  await startGuard();
  Atomics.store(shared, 0, megabytes);
  Atomics.add(shared, 1, 1);
  Atomics.notify(shared, 1);
  return () => Atomics.sub(shared, 1, 1);
}

/** Frees the results of finished queries. The collector does not see their size, so it would leave them for a long time. */
export async function freeResults(): Promise<void> {
  collectGarbage("major");
  // Native objects are finalized in a later turn.
  await new Promise((resolve) => setTimeout(resolve, 1));
}
