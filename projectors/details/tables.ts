import { setImmediate as nextTurn } from "node:timers/promises";
import { BIGINT, type DuckDBConnection, type DuckDBInstance, LIST, listValue, VARCHAR } from "@duckdb/node-api";
import type { Home } from "../../infra/home.js";
import { decodeDetails, detailsPartOf } from "../../ledger/details/format.js";
import type { Log } from "../../ledger/log/log.js";
import { foldRecords } from "../../ledger/state/record.js";
import { erasureFold } from "../../ledger/vault/erasures.js";
import { privateKeyOf, VaultReader } from "../../ledger/vault/reader.js";
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { Appending } from "../appending.js";
import type { Row } from "../tables/table.js";
import { fillMachines } from "./machines.js";
import { detailsCatalog, detailsSchemaSql, openedParts, openedUses, partsTable, usesTable } from "./schema.js";

/** How many parts are opened before the process answers again, before their rows are stored, and before those are compressed. */
const sliceParts = 256;
const storedParts = 16_384;
const compressedParts = 122_880;

/** Keeps the tables of details equal to what the log refers to and the vault can open now. */
export class DetailTables {
  /** Puts both the log's tables and these within a query's reach. */
  readonly searchPath: string;
  readonly #home: Home;
  readonly #passphrase: string | undefined;
  readonly #connection: DuckDBConnection;
  readonly #appending: Appending;
  readonly #logTables: string;
  /** How much of the log the tables reflect. */
  #size = 0;
  #uncompressed = 0;
  #turn: Promise<unknown> = Promise.resolve();

  private constructor(home: Home, passphrase: string | undefined, connection: DuckDBConnection, catalog: string) {
    this.#home = home;
    this.#passphrase = passphrase;
    this.#connection = connection;
    this.#appending = new Appending(connection);
    this.#logTables = `${catalog}.main`;
    this.searchPath = `${catalog}.main,${detailsCatalog}.main`;
  }

  /** Call it before `lockDown`. The tables start empty. */
  static async open(instance: DuckDBInstance, home: Home, passphrase?: string): Promise<DetailTables> {
    const connection = await instance.connect();
    const catalog = String((await connection.runAndReadAll("SELECT current_database()")).value(0, 0));
    await connection.run(`SET allowed_configs = ['max_temp_directory_size']; ${detailsSchemaSql(catalog)}`);
    return new DetailTables(home, passphrase, connection, catalog);
  }

  /** Brings the tables up to the first `size` entries, which the log's tables must have. A locked vault empties them. */
  catchUp(log: Log, size: number, stopping: AbortSignal): Promise<"open" | "locked"> {
    const turn = this.#turn.then(() => this.#catchUp(log, size, stopping));
    this.#turn = turn.catch(() => this.#empty()).catch(() => {});
    return turn;
  }

  refreshMachines(): Promise<void> {
    const turn = this.#turn.then(() => fillMachines(this.#connection, this.#home, this.#passphrase));
    this.#turn = turn.catch(() => {});
    return turn;
  }

  async close(): Promise<void> {
    await this.#turn;
    this.#connection.closeSync();
  }

  async #catchUp(log: Log, size: number, stopping: AbortSignal): Promise<"open" | "locked"> {
    const key = await privateKeyOf(this.#home, this.#passphrase);
    if (typeof key === "string") {
      if (this.#size > 0) await this.#empty();
      return key === "locked" ? key : "open";
    }
    if (size <= this.#size) return "open";
    const indexes = await this.#newIndexes("detail_entries", size);
    // This DuckDB cannot encrypt what it spills to disk, so from here on it must not spill at all.
    if (indexes.length > 0) await this.#connection.run("SET max_temp_directory_size = '0B'");
    const vault = new VaultReader(this.#home, [], key);
    for (let start = 0; start < indexes.length; start += storedParts)
      await this.#store(log, indexes.slice(start, start + storedParts), vault, stopping);
    const erasures = await this.#newIndexes("(FROM records WHERE type = 'vault_erasure')", size);
    if (erasures.length > 0) await this.#erase(erasures.map((index) => log.entry(index)));
    this.#size = size;
    return "open";
  }

  async #newIndexes(rows: string, size: number): Promise<number[]> {
    await this.#connection.run(`USE ${this.#logTables}`);
    const sql = `SELECT log_index::DOUBLE FROM ${rows} WHERE log_index >= ${this.#size} AND log_index < ${size} ORDER BY 1`;
    const [indexes = []] = (await this.#connection.runAndReadAll(sql)).getColumns();
    await this.#connection.run(`USE ${detailsCatalog}`);
    return indexes.map(Number);
  }

  async #store(log: Log, indexes: readonly number[], vault: VaultReader, stopping: AbortSignal): Promise<void> {
    try {
      for (let start = 0; start < indexes.length; start += sliceParts) {
        if (stopping.aborted) throw new Error("the projectors are stopping. Try again.");
        const entries = indexes.slice(start, start + sliceParts).map((index) => log.entry(index));
        await this.#add(entries, vault);
        await nextTurn();
      }
    } finally {
      this.#appending.flush();
    }
    this.#uncompressed += indexes.length;
    if (this.#uncompressed < compressedParts) return;
    this.#uncompressed = 0;
    await this.#connection.run(`CHECKPOINT ${detailsCatalog}`);
  }

  async #add(entries: readonly Entry[], vault: VaultReader): Promise<void> {
    const parts: Row<typeof openedParts.columns>[] = [];
    const uses: Row<typeof openedUses.columns>[] = [];
    for (const entry of entries) {
      const part = vault.read(entry, detailsPartOf(entry.event) ?? {});
      const details = part.state === "present" ? decodeDetails(part.bytes) : undefined;
      if (part.state !== "present" || !details) continue;
      const { summary, command, prompt, cwd, repository, branch, files = [], hosts = [], commits = [] } = details;
      const [log_index, time, is_later] = [entry.index, timeMicrosOf(entry), entry.event.phase !== "requested"];
      parts.push({
        log_index,
        time,
        stored_at: part.storedAt,
        is_later,
        summary,
        command,
        prompt,
        cwd,
        repository,
        branch,
      });
      const use = (type: string, value: string, source?: string, subject?: string): unknown =>
        uses.push({ log_index, type, source, value, subject });
      for (const { access, path, source } of files) use(access, path, source);
      for (const { host, source } of hosts) use("host", host, source);
      for (const { id, subject } of commits) use("commit", id, undefined, subject);
    }
    await this.#appending.add(openedParts, parts);
    await this.#appending.add(openedUses, uses);
  }

  /** Deletes the rows that erasure records cover. The record is logged first, so the vault may still hold that content. */
  async #erase(records: readonly Entry[]): Promise<void> {
    const scopes = foldRecords(erasureFold, records).map(({ selector, at }) => {
      if ("before" in selector) return { scope: "all", until: selector.before - 1 };
      if ("person" in selector) return { scope: `person ${selector.person}`, until: Number.MAX_SAFE_INTEGER };
      return {
        scope: "actionId" in selector ? `action ${selector.actionId}` : `session ${selector.sessionId}`,
        until: at,
      };
    });
    await this.#connection.run(
      `DELETE FROM ${partsTable} WHERE log_index IN (
        SELECT log_index FROM (
          SELECT log_index, stored_at,
            unnest(['all', 'person ' || person_id, 'action ' || action_id, 'session ' || coalesce(client_session_id, session_id)]) AS scope
          FROM ${partsTable} JOIN ${this.#logTables}.events USING (log_index)
        ) JOIN (SELECT scope, max(until) AS until FROM (SELECT unnest($1) AS scope, unnest($2) AS until) GROUP BY ALL)
        USING (scope) WHERE stored_at <= until)`,
      [listValue(scopes.map(({ scope }) => scope)), listValue(scopes.map(({ until }) => BigInt(Math.floor(until))))],
      [LIST(VARCHAR), LIST(BIGINT)],
    );
    await this.#connection.run(`DELETE FROM ${usesTable} WHERE log_index NOT IN (SELECT log_index FROM ${partsTable})`);
  }

  async #empty(): Promise<void> {
    this.#size = 0;
    await this.#connection.run(`TRUNCATE ${partsTable}; TRUNCATE ${usesTable}; CHECKPOINT ${detailsCatalog}`);
  }
}
