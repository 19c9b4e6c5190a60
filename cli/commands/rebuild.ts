import type { Command } from "commander";
import { createHome, type Home } from "../../infra/home.js";
import { tryLock } from "../../infra/lock.js";
import { askSocket } from "../../infra/socket.js";
import { openEvidence } from "../../ledger/evidence.js";
import { IndexWriter } from "../../ledger/index/writer.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { askSql } from "../../projectors/sql/client.js";
import { LedgerError } from "../../proto/errors.js";
import { handler, type Invocation } from "../invocation.js";
import { counted } from "../output/terminal.js";
import { statusOf } from "../services/control.js";
import { removeDerived } from "../services/derived.js";
import { lockForWriting } from "../services/ledger.js";

export function register(program: Command): void {
  program
    .command("rebuild")
    .description("make the index and the tables again from the log, which is left as it is")
    .action(handler(rebuild));
}

async function rebuild({ home, print }: Invocation<unknown>): Promise<void> {
  openEvidence(home);
  if ((await statusOf(home)).running) await askSocket(home.supervisorSocket, "/rebuild", {}, 0);
  else await rebuildIndex(home);
  const { size } = await askSql(home, { sql: "SELECT 1" });
  print({ size }, () => [`Rebuilt the index and the tables from ${counted(size, "entry", "entries")}.`]);
}

async function rebuildIndex(home: Home): Promise<void> {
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
