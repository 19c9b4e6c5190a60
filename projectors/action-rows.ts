import { setImmediate as nextTurn } from "node:timers/promises";
import { BIGINT, type DuckDBConnection, LIST, listValue } from "@duckdb/node-api";
import { grouped } from "../ledger/grouped.js";
import { keyOf } from "../ledger/index/keys.js";
import { type Action, actionsOf } from "../ledger/lifecycle/action.js";
import type { Log } from "../ledger/log/log.js";
import type { Entry } from "../proto/entry.js";
import type { Appending } from "./appending.js";
import type { Runs } from "./runs.js";
import { storedColumns, tables } from "./tables/schema.js";

/** The steps of one action id that are in memory. */
interface Steps {
  readonly id: string;
  readonly key: number;
  readonly entries: Entry[];
  hasEnded: boolean;
}

/** How many actions may wait in memory for their outcomes, and how many entries are read back from the log at once. */
const maxOpen = 8192;
const readBackEntries = 256;

const steps = { name: "steps", schema: "internal", columns: { action_key: "BIGINT", log_index: "BIGINT" } } as const;

export const actionTables = tables
  .filter((table) => "rowOfAction" in table)
  .map((table) => ({ ...table, columns: storedColumns(table) }));

/** Every step of each key that has steps both before and from the index `$1`, and of each key in `$2`. */
const splitSql = `
  SELECT action_key::DOUBLE, log_index::DOUBLE FROM internal.steps WHERE action_key IN (
    SELECT action_key FROM internal.steps
    WHERE log_index < $1 AND action_key IN (SELECT action_key FROM internal.steps WHERE log_index >= $1)
    UNION ALL SELECT unnest($2))
  ORDER BY min(log_index) OVER (PARTITION BY action_key), log_index`;

/**
 * Writes the rows of the actions that one transaction touches. An action's steps wait in memory until its outcome comes,
 * so most are judged once. An action is split if it has other steps too: in an earlier transaction, or after its row
 * was written. `finish` reads those back from the log and replaces their rows.
 */
export class ActionRows {
  readonly #appending: Appending;
  readonly #runs: Runs;
  readonly #open = new Map<string, Steps>();
  readonly #writtenKeys: number[] = [];

  constructor(appending: Appending, runs: Runs) {
    this.#appending = appending;
    this.#runs = runs;
  }

  async add(entries: readonly Entry[]): Promise<void> {
    const stepRows = [];
    // Most actions end in the slice that begins them. Passing through the lasting map would keep them from the collector.
    const begun = new Map<string, Steps>();
    const ended: Steps[] = [];
    for (const entry of entries) {
      const { actionId: id, phase } = entry.event;
      if (id === undefined || phase === "note") continue;
      let own = begun.get(id) ?? this.#open.get(id);
      if (!own) {
        own = { id, key: keyOf(0, "action", id), entries: [], hasEnded: false };
        begun.set(id, own);
      }
      stepRows.push({ action_key: own.key, log_index: entry.index });
      // An outcome that comes first most likely belongs to a request in an earlier transaction.
      if (own.entries.push(entry) === 1 || own.hasEnded || phase === "requested" || phase === "decided") continue;
      own.hasEnded = true;
      ended.push(own);
    }
    for (const own of begun.values()) if (!own.hasEnded) this.#open.set(own.id, own);
    await this.#appending.add(steps, stepRows);
    await this.#close(ended);
    if (this.#open.size > maxOpen) await this.#close([...this.#open.values()]);
  }

  /** Writes the rest. `start` is the index at which the transaction began. */
  async finish(connection: DuckDBConnection, log: Log, start: number): Promise<void> {
    const open = [...this.#open.values()];
    // One sort finds the repeated keys for much less than a set would cost.
    const sorted = new Float64Array(this.#writtenKeys.concat(open.map(({ key }) => key))).sort();
    const repeated = sorted.filter((key, place) => key === sorted[place + 1]);
    this.#appending.flush();
    const values = [BigInt(start), listValue(Array.from(repeated, BigInt))];
    const found = await connection.runAndReadAll(splitSql, values, [BIGINT, LIST(BIGINT)]);
    const [keys = [], indexes = []] = found.getColumns().map((column) => column.map(Number));
    for (const { name } of indexes.length > 0 ? actionTables : []) {
      const statement = `DELETE FROM ${name} WHERE first_log_index IN (SELECT unnest($1))`;
      await connection.run(statement, [listValue(indexes.map(BigInt))], [LIST(BIGINT)]);
    }
    await this.#readBack(log, keys, indexes);
    const replaced = new Set(keys);
    await this.#close(open.filter(({ key }) => !replaced.has(key)));
    this.#appending.flush();
  }

  #close(all: readonly Steps[]): Promise<void> {
    const actions: Action[] = [];
    for (const { id, key, entries } of all) {
      this.#open.delete(id);
      this.#writtenKeys.push(key);
      for (const action of actionsOf(entries)) actions.push(action);
    }
    return this.#write(actions);
  }

  /** Each key's indexes lie together. Two ids can share a key, so the entries are grouped again by id. */
  async #readBack(log: Log, keys: readonly number[], indexes: readonly number[]): Promise<void> {
    let entries: Entry[] = [];
    for (const [place, index] of indexes.entries()) {
      entries.push(log.entry(index));
      const isLast = place === indexes.length - 1;
      if (!isLast && (entries.length < readBackEntries || keys[place + 1] === keys[place])) continue;
      await this.#write([...grouped(entries, ({ event }) => event.actionId ?? "").values()].flatMap(actionsOf));
      entries = [];
      await nextTurn();
    }
  }

  async #write(actions: readonly Action[]): Promise<void> {
    for (const table of actionTables) {
      const rows = [];
      for (const action of actions) {
        const row = table.rowOfAction(action);
        const { index } = action.first;
        if (row) rows.push(this.#runs.label(Object.assign(row, { first_log_index: index }), index));
      }
      if (rows.length > 0) await this.#appending.add(table, rows);
    }
  }
}
