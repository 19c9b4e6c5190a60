import { existsSync, mkdirSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { replaceFileSync, syncFolderSync } from "../../infra/files.js";
import { createHome, type Home, locateHome } from "../../infra/home.js";
import { createKeys } from "../keys/keyring.js";
import { loadChain } from "../keys/public-keys.js";
import { readPublished } from "../keys/published.js";
import { openTiles } from "../log/open.js";

/**
 * Moves the log, its keys and all that derives from them into archive/, as a home of its own that
 * `--home` still reads. The vault stays, and serves both. Then makes keys for a new log, whose first entry cites the last good checkpoint.
 */
export function archiveLog(home: Home, now: Date): string {
  const checkpoint = lastGoodCheckpoint(home);
  const archived = locateHome(join(home.archive, now.toISOString().replaceAll(":", "-")));
  mkdirSync(archived.root, { recursive: true, mode: 0o700 });
  replaceFileSync(archived.format, "evidence-ledger home 1\n");
  // The keys go after the log: if this is interrupted, the old keys still refuse to sign a shorter log.
  for (const path of [
    home.database,
    `${home.database}.wal`,
    home.nats,
    home.index,
    home.journal,
    home.log,
    home.keys,
    home.node,
    home.copyMarker,
  ]) {
    if (existsSync(path)) renameSync(path, join(archived.root, basename(path)));
  }
  syncFolderSync(archived.root);
  createKeys(home, { keys: archived.keys, checkpoint });
  createHome(home);
  return archived.root;
}

function lastGoodCheckpoint(home: Home): string | undefined {
  const sources = [() => readPublished(home), () => openTiles(home.log, loadChain(home)).checkpoint];
  for (const read of sources) {
    try {
      return read().note;
    } catch {
      // Damage is why a new log is being started.
    }
  }
  return undefined;
}
