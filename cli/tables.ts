import { existsSync } from "node:fs";
import type { Home } from "../infra/home.js";
import { askSql } from "../projectors/sql/client.js";
import type { Answer, Query } from "../projectors/sql/query.js";

/** Asks this home's tables or, on a joined machine whose person has signed in, the server's. */
export async function askTables(home: Home, query: Query): Promise<Omit<Answer, "readDetails">> {
  return existsSync(home.link) ? (await import("./joined/tables.js")).askServer(home, query) : askSql(home, query);
}
