import type { Command } from "commander";
import { askSocket } from "../../infra/socket.js";
import { openEvidence } from "../../ledger/evidence.js";
import { askSql } from "../../projectors/sql/client.js";
import type { Answer } from "../../projectors/sql/query.js";
import { handler, type Invocation } from "../invocation.js";
import { counted } from "../output/terminal.js";
import { statusOf } from "../services/control.js";
import { rebuildDerived } from "../services/derived.js";

export function register(program: Command): void {
  program
    .command("rebuild")
    .description("make the index and the SQL tables again from the log")
    .action(handler(rebuild));
}

async function rebuild({ home, print }: Invocation<unknown>): Promise<void> {
  openEvidence(home);
  // A query waits until the tables have every entry.
  const makeTables = (): Promise<Answer> => askSql(home, { sql: "SELECT 1" });
  const { size } = (await statusOf(home)).running
    ? await askSocket(home.supervisorSocket, "/rebuild", {}, 0).then(makeTables)
    : await rebuildDerived(home, makeTables);
  print({ size }, () => [`Rebuilt the index and the tables from ${counted(size, "entry", "entries")}.`]);
}
