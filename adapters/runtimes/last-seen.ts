import type { Evidence } from "../../ledger/evidence.js";
import { type Channel, type Entry, evidenceTypeOf } from "../../proto/entry.js";
import type { Adapter, Condition } from "./declaration.js";

/** Runs a query on the tables. */
export type AskSql = (query: {
  sql: string;
  parameters: string[];
}) => Promise<{ rows: readonly (readonly unknown[])[] }>;

const channelsOf: Record<Condition, readonly Channel[]> = {
  run: ["wrapper"],
  route: ["gateway"],
  hook: ["hook"],
  control_hook: ["hook"],
  sdk: ["api", "nats", "otlp"],
};

/** Where to look for an agent's newest event of each type. The log has no index by agent, so the tables are asked. */
export async function newestIndexes(askSql: AskSql, agent: string): Promise<number[]> {
  const sql = `SELECT max(log_index) AS newest FROM events WHERE agent = $1 AND evidence_type IS NOT NULL
    GROUP BY evidence_type, channel ORDER BY newest`;
  return (await askSql({ sql, parameters: [agent] })).rows.map(([index]) => Number(index));
}

/** The newest entry of each declared event, among those at `indexes`. Only what the log proves counts. */
export function lastSeen({ log }: Evidence, indexes: readonly number[], agent: string, { events }: Adapter) {
  const entries = indexes.filter((index) => index < log.size).map((index) => log.entry(index));
  const seen = new Map<string, Entry>();
  for (const [name, condition] of Object.entries(events)) {
    const newest = entries.findLast(
      (entry) =>
        entry.agent === agent && evidenceTypeOf(entry.event) === name && channelsOf[condition].includes(entry.channel),
    );
    if (newest) seen.set(name, newest);
  }
  return seen;
}
