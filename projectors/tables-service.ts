import type { Config } from "../infra/config.js";
import type { Home } from "../infra/home.js";
import { serveJson } from "../infra/json-server.js";
import { waitFor } from "../infra/wait.js";
import { LedgerError } from "../proto/errors.js";
import { lockDown, openDatabase } from "./database.js";
import { reachOf } from "./details/reach.js";
import { DetailTables } from "./details/tables.js";
import type { Feed } from "./feed.js";
import { type Answer, cancelled, type Progress, type Query } from "./sql/query.js";
import { explained, runQuery } from "./sql/run.js";

export interface TablesService {
  /** How much of the log the tables reflect. */
  size(): number;
  /** Projects all that the feed has, or reads the log if that is less than `minSize`. */
  catchUp(minSize?: number): Promise<void>;
  /** Opens the details of all that has been projected, ahead of the query that will need them. */
  preloadDetails(): Promise<void>;
  /** Lets the queries in hand finish, then closes the database. */
  close(): Promise<void>;
}

interface TablesOptions {
  readonly subjectsSize?: () => number;
  /** For the tables that serve one command. The services have none, so that "vault lock" binds them. */
  readonly passphrase?: string | undefined;
}

/** More would fill the thread pool that the projection needs too. */
const queriesAtOnce = 2;
const maxQueries = 64;

/** Holds the home's DuckDB file, which only one process can, and answers SQL on the home's socket. */
export async function serveTables(
  home: Home,
  config: Config,
  feed: Feed,
  { subjectsSize = () => 0, passphrase }: TablesOptions = {},
): Promise<TablesService> {
  const database = await openDatabase(home.database, feed.current(), config.sql);
  const { projection } = database;
  const details = await DetailTables.open(database.instance, home, passphrase);
  await lockDown(database);
  let projecting: Promise<void> = Promise.resolve();
  let asked = 0;
  let running = 0;
  let detailsFit = true;
  const closing = new AbortController();

  async function project(minSize: number): Promise<void> {
    const { log, checkpoint } = feed.current(minSize);
    while (projection.size < checkpoint.size && !closing.signal.aborted) {
      const end = Math.min(projection.size + projection.batches.transactionEntries, checkpoint.size);
      await projection.apply(log, log.entries(projection.size, end), end, closing.signal);
    }
  }

  function catchUp(minSize = 0): Promise<void> {
    const turn = projecting.then(() => project(minSize));
    projecting = turn.catch(() => {});
    return turn;
  }

  function loadDetails(): Promise<"open" | "locked"> {
    const { size } = projection;
    return details.catchUp(feed.current(size).log, size, closing.signal);
  }

  async function answer({ minSize, ...query }: Query & { minSize: number }, cancel: AbortSignal): Promise<Answer> {
    if (asked >= maxQueries)
      throw new LedgerError("overloaded", `${maxQueries} queries are already in hand. Try again in a moment.`);
    asked += 1;
    try {
      return await answerInTurn(query, minSize, cancel);
    } finally {
      asked -= 1;
    }
  }

  async function answerInTurn(query: Query, minSize: number, cancel: AbortSignal): Promise<Answer> {
    if (projection.size < minSize) await catchUp(minSize);
    const { size } = projection;
    if (size < minSize) throw new Error("the projectors are stopping. Try again.");
    const reach = await reachOf(database.instance, query.sql).catch((error: unknown) =>
      Promise.reject(explained(error)),
    );
    const readDetails = reach === "rows";
    if (readDetails && query.details === false)
      throw new LedgerError(
        "lease_forbidden",
        "this query reads details, which needs the scope details:read. Ask for a lease that has it.",
      );
    const vault = readDetails && (await loadDetails().catch((error: unknown) => Promise.reject(explained(error))));
    if (readDetails && /machines/i.test(query.sql)) await details.refreshMachines();
    const searchPath = reach === "none" ? undefined : details.searchPath;
    while (running >= queriesAtOnce) await waitFor(() => running < queriesAtOnce, 1000, 5);
    if (cancel.aborted) throw cancelled();
    running += 1;
    try {
      // The supervisor starts another process, and the tables' transactions make the kill harmless.
      const endProcess = (): unknown => setTimeout(() => process.kill(process.pid, "SIGKILL"), 100);
      const rows = await runQuery(database.instance, { ...query, searchPath }, config.sql, endProcess, cancel);
      return { ...rows, size, readDetails, vaultLocked: vault === "locked" };
    } finally {
      running -= 1;
    }
  }

  const server = await serveJson(home.sqlSocket, {
    "/sql": answer,
    "/progress": (): Progress => ({ tables: projection.size, subjects: subjectsSize() }),
  });
  return {
    size: () => projection.size,
    catchUp,
    async preloadDetails() {
      if (!detailsFit) return;
      await loadDetails().catch((error: unknown) => {
        // Another try would fill the memory again, for as long as the services run.
        detailsFit = explained(error).code !== "sql_limit";
        throw error;
      });
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      await Promise.race([closed, waitFor(() => false, 2000, 2000)]);
      closing.abort();
      await Promise.all([projecting, details.close()]);
      server.closeAllConnections();
      if (running === 0) database.close();
    },
  };
}
