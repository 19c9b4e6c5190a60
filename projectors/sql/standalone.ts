// Serves SQL for one command while the services are down. DuckDB stays out of the command's own
// process, so that a query which will not stop can be ended.
import { loadConfig } from "../../infra/config.js";
import { locateHome } from "../../infra/home.js";
import { tryLock } from "../../infra/lock.js";
import { passphraseVariable } from "../../ledger/vault/key.js";
import { refused } from "../../proto/receipt.js";
import { Feed } from "../feed.js";
import { lowerPriority } from "../priority.js";
import { serveTables } from "../tables-service.js";

const released = new Promise((resolve) => process.once("disconnect", resolve));

async function serve(): Promise<void> {
  lowerPriority();
  const home = locateHome(process.argv[2]);
  const lock = await tryLock(home.run, "tables");
  const passphrase = process.env[passphraseVariable];
  const tables = lock && (await serveTables({ home, config: loadConfig(home), feed: new Feed(home), passphrase }));
  // The command may be busy for a while, as `rebuild` is with the index. Its query will meet any failure again.
  void tables
    ?.open()
    .then((open) => open.catchUp())
    .catch(() => {});
  if (process.connected) process.send?.({});
  await released;
  await tables?.close();
  lock?.release();
}

void serve()
  .catch((error: unknown) => {
    process.send?.(refused(error));
    return released;
  })
  .then(() => process.exit(0));
