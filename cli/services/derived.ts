import { mkdirSync, rmSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { openEvidence } from "../../ledger/evidence.js";

/** Removes the index and the tables. It first makes sure that there is a log to rebuild them from. */
export function removeDerived(home: Home): void {
  openEvidence(home);
  for (const path of [home.index, home.database, `${home.database}.wal`])
    rmSync(path, { recursive: true, force: true });
  mkdirSync(home.index, { mode: 0o700 });
}
