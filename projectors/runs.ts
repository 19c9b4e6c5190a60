// A coding agent that runs under `ledger wrap` names sessions of its own. In the tables, their rows carry the session id
// of the wrapped run instead, by the same rule as `entriesOfSession`.
import { type DuckDBConnection, LIST, listValue, VARCHAR } from "@duckdb/node-api";
import { clientSessionCause, clientSessionIn } from "../ledger/coverage/client-sessions.js";
import type { Entry } from "../proto/entry.js";
import type { Row } from "./tables/table.js";

const notesSql = `
  SELECT name, log_index, coalesce(client_session_id, session_id) AS run FROM events
  WHERE cause = '${clientSessionCause}' AND channel IN ('gateway', 'hook') AND name <> run ORDER BY log_index`;

/** Which runs have named each client's session, in log order. */
export class Runs {
  readonly #named = new Map<string, { index: number; run: string }[]>();
  /** Sessions that were first named since `relabel`. They may have rows already. */
  #fresh: string[] = [];

  static async read(connection: DuckDBConnection): Promise<Runs> {
    const runs = new Runs();
    for (const [client, index, run] of (await connection.runAndReadAll(notesSql)).getRows())
      runs.#add(String(client), Number(index), String(run));
    runs.#fresh = [];
    return runs;
  }

  learn(entries: readonly Entry[]): void {
    for (const entry of entries) {
      const client = clientSessionIn(entry);
      if (client) this.#add(client, entry.index, entry.event.sessionId ?? "");
    }
  }

  /** Gives the row of the entry at `index` its run's session, if it has one. */
  label(row: Row, index: number): Row {
    const named = this.#named.size > 0 && typeof row.session_id === "string" && this.#named.get(row.session_id);
    const note = named && (named.findLast((one) => one.index < index) ?? named[0]);
    return note ? { ...row, session_id: note.run, client_session_id: row.session_id } : row;
  }

  /** Moves the rows that a session had before any run named it to the first run that did. */
  async relabel(connection: DuckDBConnection, tables: readonly string[]): Promise<void> {
    const clients = this.#fresh.splice(0);
    const values = [clients, clients.map((client) => this.#named.get(client)?.[0]?.run ?? "")].map(listValue);
    for (const table of clients.length > 0 ? tables : []) {
      await connection.run(
        `UPDATE ${table} SET session_id = run, client_session_id = client FROM (SELECT unnest($1) AS client, unnest($2) AS run)
        WHERE session_id = client AND client_session_id IS NULL`,
        values,
        [LIST(VARCHAR), LIST(VARCHAR)],
      );
    }
  }

  #add(client: string, index: number, run: string): void {
    const earlier = this.#named.get(client) ?? [];
    if (earlier.length === 0) this.#fresh.push(client);
    this.#named.set(client, [...earlier, { index, run }]);
  }
}
