import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Config } from "../../infra/config.js";
import type { Tree } from "../../ledger/bundle/replay.js";
import { LedgerError } from "../../proto/errors.js";
import type { Refused } from "../../proto/receipt.js";
import { endedItsProcess, type Rows } from "../sql/query.js";
import type { EncodedRows } from "../sql/run.js";

export interface FreshTablesJob {
  /** A home, or a copy of its log/ folder. */
  readonly path: string;
  readonly tree: Tree;
  readonly sql: string;
  readonly settings: Config["sql"];
  /** Refuse a query that might give another answer on another day. */
  readonly repeatable: boolean;
  /** The schema that the query was signed under. */
  readonly schema?: string;
  /** Close the database and open it again first. */
  readonly reopened?: boolean;
}

export interface FreshTablesAnswer extends Rows {
  readonly duckdb: string;
}

export interface FreshTablesReply extends EncodedRows {
  readonly duckdb: string;
}

/**
 * Answers a query from tables built for it alone, from the log at one tree. It runs in a process
 * of its own, because a query may come from a stranger's bundle and may ignore an interrupt.
 */
export async function answerOnFreshTables(job: FreshTablesJob): Promise<FreshTablesAnswer> {
  const scratch = mkdtempSync(join(tmpdir(), "ledger-tables-"));
  const child = fork(new URL("process.js", import.meta.url), [scratch], {
    stdio: ["ignore", "ignore", "inherit", "ipc"],
    execArgv: [],
    serialization: "advanced",
  });
  const exited = once(child, "exit");
  try {
    child.send(job);
    const answer: FreshTablesReply | Refused | undefined = await Promise.race([
      once(child, "message").then(([message]) => message),
      once(child, "disconnect").then(() => undefined),
    ]);
    if (!answer) throw endedItsProcess();
    if ("code" in answer) throw LedgerError.from(answer.code, answer.message);
    return { columns: answer.columns, rows: JSON.parse(Buffer.concat(answer.json).toString()), duckdb: answer.duckdb };
  } finally {
    child.kill("SIGKILL");
    await exited;
    rmSync(scratch, { recursive: true, force: true });
  }
}
