import { setTimeout as sleep } from "node:timers/promises";
import { type EncodedJson, serveJson } from "../infra/json-server.js";
import { LedgerError } from "../proto/errors.js";
import type { OpenTables, TablesHost } from "./open-tables.js";
import type { Progress, QueryRequest } from "./sql/query.js";

export interface TablesService {
  /** How much of the log the tables reflect. It is 0 until they are open. */
  size(): number;
  /** Loads DuckDB and opens the file, unless a query already has. */
  open(): Promise<OpenTables>;
  /** Lets the queries in hand finish, then closes the database. */
  close(): Promise<void>;
}

const maxQueries = 64;

/** Answers SQL on the home's socket. The caller holds the lock on the tables. DuckDB is slow to load, so that waits until it is needed. */
export async function serveTables(host: TablesHost, subjectsSize = (): number => 0): Promise<TablesService> {
  let opening: Promise<OpenTables> | undefined;
  let opened: OpenTables | undefined;
  let asked = 0;

  function open(): Promise<OpenTables> {
    opening ??= import("./open-tables.js")
      .then(async ({ OpenTables }) => {
        opened = await OpenTables.open(host);
        return opened;
      })
      .catch((error: unknown) => {
        opening = undefined;
        throw error;
      });
    return opening;
  }

  async function answer(request: QueryRequest, cancel: AbortSignal): Promise<EncodedJson> {
    if (asked >= maxQueries)
      throw new LedgerError("overloaded", `${maxQueries} queries are already in hand. Try again in a moment.`);
    asked += 1;
    try {
      return await (await open()).answer(request, cancel);
    } finally {
      asked -= 1;
    }
  }

  const server = await serveJson(host.home.sqlSocket, {
    "/sql": answer,
    "/progress": async (): Promise<Progress> => ({ tables: (await open()).size, subjects: subjectsSize() }),
  });
  return {
    size: () => opened?.size ?? 0,
    open,
    async close() {
      await Promise.race([new Promise((resolve) => server.close(resolve)), sleep(2000)]);
      await (await opening?.catch(() => undefined))?.close();
      server.closeAllConnections();
    },
  };
}
