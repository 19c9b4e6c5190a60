// run/queries names the queries that DuckDB is running. If its process dies, a client looks there to tell a query that
// may have killed it, which must not be sent again, from one that was only waiting.
import { closeSync, constants, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";

const pathOf = (home: Home): string => join(home.run, "queries");
const fileBytes = 256;

export function wasRunning(home: Home, id: string): boolean {
  return readIfPresent(pathOf(home))?.includes(id) ?? false;
}

export function writeRunning(home: Home, ids: Iterable<string>): void {
  let file: number | undefined;
  try {
    // Overwriting in place spares the flush that some file systems add to a truncation.
    file = openSync(pathOf(home), constants.O_WRONLY | constants.O_CREAT, 0o600);
    writeSync(file, [...ids].join(" ").padEnd(fileBytes), 0);
  } catch {
    // A full disk must not stop a query. Its client still gives up after a few lost connections.
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
