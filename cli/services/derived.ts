import { mkdirSync, rmSync } from "node:fs";
import { createHome, type Home } from "../../infra/home.js";
import { tryLock } from "../../infra/lock.js";
import { openEvidence } from "../../ledger/evidence.js";
import { IndexWriter } from "../../ledger/index/writer.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { LedgerError } from "../../proto/errors.js";
import { lockForWriting } from "./ledger.js";

/** Removes the index and the tables. It first makes sure that there is a log to rebuild them from. */
export function removeDerived(home: Home): void {
  openEvidence(home);
  for (const path of [home.index, home.database, `${home.database}.wal`])
    rmSync(path, { recursive: true, force: true });
  mkdirSync(home.index, { mode: 0o700 });
}

/** Makes the index again while the services are down. The next query makes the tables. */
export async function rebuildIndex(home: Home): Promise<void> {
  createHome(home);
  const locks = [await lockForWriting(home), await tryLock(home.run, "tables")];
  try {
    if (locks.includes(undefined))
      throw new LedgerError("already_running", "a query is using the tables. Try again when it has finished.");
    removeDerived(home);
    const { log } = openEvidence(home);
    const index = await IndexWriter.open(home.index, log, loadKeyring(home).auditor);
    await index.seal(log.size);
    index.sweep("now");
  } finally {
    for (const lock of locks) lock?.release();
  }
}
