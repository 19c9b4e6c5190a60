import { BackgroundJob } from "../infra/background-job.js";
import type { Config } from "../infra/config.js";
import type { Home } from "../infra/home.js";
import { EncodedJson } from "../infra/json-server.js";
import { warnOnce } from "../infra/report.js";
import { readVaultKey } from "../ledger/vault/key.js";
import { LedgerError } from "../proto/errors.js";
import { type Database, lockDown, openDatabase } from "./database.js";
import { reachOf } from "./details/reach.js";
import { DetailTables } from "./details/tables.js";
import type { Feed } from "./feed.js";
import { startGuard } from "./sql/memory.js";
import { type Answer, cancelled, type QueryRequest } from "./sql/query.js";
import { explained, runQuery } from "./sql/run.js";
import { writeRunning } from "./sql/running.js";

export interface TablesHost {
  readonly home: Home;
  readonly config: Config;
  readonly feed: Feed;
  /** For the tables that serve one command. The services have none, so that "vault lock" binds them. */
  readonly passphrase?: string | undefined;
}

/** More would fill the thread pool that the projection needs too. */
const queriesAtOnce = 2;
const detailsRestMillis = 5000;

/** The home's DuckDB file while this process holds it. It projects the log, and answers queries. */
export class OpenTables {
  readonly #host: TablesHost;
  readonly #database: Database;
  readonly #details: DetailTables;
  readonly #closing = new AbortController();
  readonly #running = new Set<string>();
  readonly #waiting: (() => void)[] = [];
  readonly #preloading = new BackgroundJob(() => this.#preload(), {
    restMillis: detailsRestMillis,
    onError: warnOnce("the tables of details are behind"),
  });
  #projecting: Promise<void> = Promise.resolve();
  #detailsFit = true;
  #isEnding = false;

  private constructor(host: TablesHost, database: Database, details: DetailTables) {
    this.#host = host;
    this.#database = database;
    this.#details = details;
  }

  static async open(host: TablesHost): Promise<OpenTables> {
    const { home, feed, config, passphrase } = host;
    const signed = feed.current();
    const [database] = await Promise.all([openDatabase(home.database, signed, config.sql), startGuard()]);
    try {
      const details = await DetailTables.open(database.instance, home, passphrase);
      await lockDown(database);
      return new OpenTables(host, database, details);
    } catch (error) {
      database.close();
      throw error;
    }
  }

  /** How much of the log the tables reflect. */
  get size(): number {
    return this.#database.projection.size;
  }

  /** Projects all that the feed has. With `minSize`, it does nothing if the tables have that much by its turn. */
  catchUp(minSize?: number): Promise<void> {
    const turn = this.#projecting.then(() => (this.size < (minSize ?? Infinity) ? this.#project(minSize) : undefined));
    this.#projecting = turn.catch(() => {});
    return turn;
  }

  /** Starts to open the details of all that has been projected, ahead of the query that will need them. */
  preloadDetails(): void {
    this.#preloading.wake();
  }

  async answer({ id, minSize, ...query }: QueryRequest, cancel: AbortSignal): Promise<EncodedJson> {
    if (this.size < minSize) await this.catchUp(minSize);
    const { size } = this;
    if (size < minSize) throw new Error("the projectors are stopping. Try again.");
    const { instance } = this.#database;
    const rethrow = (error: unknown): Promise<never> => Promise.reject(explained(error));
    const reach = await reachOf(instance, query.sql).catch(rethrow);
    const readDetails = reach === "rows";
    if (readDetails && query.details === false)
      throw new LedgerError(
        "lease_forbidden",
        "this query reads details, which needs the scope details:read. Ask for a lease that has it.",
      );
    const vault = readDetails && (await this.#loadDetails().catch(rethrow));
    if (readDetails && /machines/i.test(query.sql)) await this.#details.refreshMachines();
    const searchPath = reach === "none" ? undefined : this.#details.searchPath;

    while (this.#running.size >= queriesAtOnce || this.#isEnding)
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      if (cancel.aborted) throw cancelled();
      this.#running.add(id);
      this.#noteRunning();
      const { sql } = this.#host.config;
      const { columns, json } = await runQuery(instance, { ...query, searchPath }, sql, () => this.#end(), cancel);
      const rest: Omit<Answer, "rows"> = { columns, size, readDetails, vaultLocked: vault === "locked" };
      return new EncodedJson([`${JSON.stringify(rest).slice(0, -1)},"rows":`, ...json, "}"]);
    } finally {
      this.#running.delete(id);
      this.#noteRunning();
      for (const resume of this.#waiting.splice(0)) resume();
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#isEnding = true;
    this.#noteRunning();
    await Promise.all([this.#projecting, this.#preloading.stop(), this.#details.close()]);
    if (this.#running.size === 0) this.#database.close();
  }

  /** A query that is cut short by a deliberate end is not to blame for it, so its client may send it again. */
  #noteRunning(): void {
    writeRunning(this.#host.home, this.#isEnding ? [] : this.#running);
  }

  /** Ends the process once the reply has gone. The supervisor starts another, and transactions make the kill harmless. */
  #end(): void {
    this.#isEnding = true;
    setTimeout(() => process.kill(process.pid, "SIGKILL"), 100);
  }

  async #project(minSize = 0): Promise<void> {
    const { log, checkpoint } = this.#host.feed.current(minSize);
    await this.#database.projection.catchUp(log, checkpoint.size, this.#closing.signal);
  }

  async #loadDetails(): Promise<"open" | "locked"> {
    const { home, feed, passphrase } = this.#host;
    const { size } = this;
    const vault = await this.#details.catchUp(feed.current(size).log, size, this.#closing.signal);
    // An unlocked vault can lock again without a word in the log, and its details must then leave this memory.
    if (vault === "open" && !passphrase && readVaultKey(home)?.hasPassphrase) this.#preloading.wake(detailsRestMillis);
    return vault;
  }

  async #preload(): Promise<void> {
    if (!this.#detailsFit) return;
    await this.#loadDetails().catch((error: unknown) => {
      // Another try would fill the memory again, for as long as the services run.
      this.#detailsFit = explained(error).code !== "sql_limit";
      if (!this.#closing.signal.aborted) throw error;
    });
  }
}
