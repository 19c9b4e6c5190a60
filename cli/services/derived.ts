import { mkdirSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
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

/**
 * Makes the index and the tables again while the services are down. `makeTables` must do its work in another process,
 * so that the two are made side by side and the log is read from the disk once.
 */
export async function rebuildDerived<T>(home: Home, makeTables: () => Promise<T>): Promise<T> {
  createHome(home);
  const writerLock = await lockForWriting(home);
  try {
    const tablesLock = await tryLock(home.run, "tables");
    if (!tablesLock)
      throw new LedgerError("already_running", "a query is using the tables. Try again when it has finished.");
    try {
      removeDerived(home);
    } finally {
      tablesLock.release();
    }
    const tables = makeTables();
    // Indexing keeps this thread busy, so the other process is started first.
    const hasEnded = tables.then(
      () => {},
      () => {},
    );
    await Promise.race([hasEnded, sleep(20)]);
    await makeIndex(home).finally(() => hasEnded);
    return await tables;
  } finally {
    writerLock.release();
  }
}

/** Makes the index again while the services are down. The next query makes the tables. */
export function rebuildIndex(home: Home): Promise<void> {
  return rebuildDerived(home, async () => {});
}

async function makeIndex(home: Home): Promise<void> {
  const { log } = openEvidence(home);
  const index = await IndexWriter.open(home.index, log, loadKeyring(home).auditor);
  await index.seal(log.size);
  index.sweep("now");
}
