// Pages of actions, newest first. A bound on `first_log_index` lets DuckDB skip all but the newest rows.

import { riskOfAction } from "../../../../../ledger/readable/marks.js";
import type { ActionRow } from "../shared/action-list.js";
import { folded, pseudonymOf } from "../shared/search.js";
import { origin, sql } from "./bridge.js";
import { actionsSince, isPeriod, startOf } from "./buckets.js";
import type { Settings } from "./place.js";
import { alertsAbout } from "./risks.js";

export const pageRows = 100;
/** How many of the newest entries a refresh reads. */
const recentEntries = 20_000;
/** An older action can change too, though seldom. */
const wholeEveryMillis = 60_000;

const searched = `concat_ws(' ', name, action_id, call_id, session_id, agent, project, cause,
  array_to_string(commands, ' '), array_to_string(reasons, ' '))`;

const inDetails = `OR (agent, action_id) IN (
  SELECT agent, action_id FROM details WHERE contains(lower(concat_ws(' ', summary, command)), ?)
  UNION ALL SELECT agent, action_id FROM files WHERE contains(lower(path), ?)
  UNION ALL SELECT agent, action_id FROM hosts WHERE contains(lower(host), ?))`;

/** Each filter's condition, and then a value for each `?` in it. */
export const filters = {
  search: (text, details) => [
    `(contains(replace(lower(${searched}), '_', ' '), ?) OR ? IN (session_id, client_session_id) ${details ? inDetails : ""})`,
    folded(text),
    pseudonymOf(origin(), text),
    ...(details ? Array(3).fill(text.trim().toLowerCase()) : []),
  ],
  agent: (agent) => ["agent = ?", agent],
  kind: (kind) => ["kind = ?", kind],
  state: (state) => ["state = ?", state],
  verdict: (verdict) => ["verdict = ?", verdict],
  session: (id) => ["? IN (session_id, client_session_id)", id],
  period: (period) => [isPeriod(period) ? actionsSince(startOf(period)) : "false"],
} satisfies Record<string, (value: string, details: boolean) => string[]>;

type Row = ActionRow & { readonly index: number };

export interface ActionPage {
  readonly rows: readonly Row[];
  readonly size: number;
  readonly wholeAt: number;
}

interface Asked {
  readonly settings: Settings;
  /** The reader may see details. */
  readonly details: boolean;
}

export async function loadActions(
  asked: Asked,
  signal: AbortSignal,
  size: number,
  earlier?: ActionPage,
): Promise<ActionPage> {
  const { settings } = asked;
  const before = /^\d{1,15}$/.test(settings.before ?? "") ? Number(settings.before) : Number.MAX_SAFE_INTEGER;
  const floor = Math.max(0, Math.min(before, earlier?.size ?? size) - recentEntries);
  const recent = await between(signal, asked, floor, before);
  if (recent.length === pageRows || floor === 0) return { rows: recent, size, wholeAt: Date.now() };
  const kept = earlier && Date.now() - earlier.wholeAt < wholeEveryMillis ? earlier : undefined;
  const older = kept ? kept.rows.filter(({ index }) => index < floor) : await between(signal, asked, 0, floor);
  return { rows: [...recent, ...older].slice(0, pageRows), size, wholeAt: kept?.wholeAt ?? Date.now() };
}

async function between(
  signal: AbortSignal,
  { settings, details }: Asked,
  floor: number,
  before: number,
): Promise<Row[]> {
  const set = Object.entries(filters).flatMap(([name, filter]) =>
    settings[name] ? [filter(settings[name], details)] : [],
  );
  const query = `
    SELECT action_id AS "actionId", agent, kind, name, state, verdict, reasons, commands, cause,
      duration_ms AS "durationMs", coalesce(requested_at, recorded_at) AS time, first_log_index AS index
    FROM actions WHERE first_log_index >= ${floor} AND first_log_index < ${before}
      ${set.map(([condition]) => `AND ${condition}`).join(" ")}
    ORDER BY first_log_index DESC LIMIT ${pageRows}`;
  const values = set.flatMap((filter) => filter.slice(1));
  const found = (await sql<Row>(signal, query, values)).rows;
  const alerts = await alertsAbout(signal, { actionIds: found.map(({ actionId }) => actionId) });
  const rows = found.map((row) => ({ ...row, risk: riskOfAction(alerts, row.actionId) }));
  return details && rows.length > 0 ? withSummaries(signal, rows) : rows;
}

/** `session_id` tells the log of reads whose details these are. */
async function withSummaries(signal: AbortSignal, rows: readonly Row[]): Promise<Row[]> {
  const query = `SELECT agent, action_id, session_id, summary FROM details WHERE action_id IN (${rows.map(() => "?")})`;
  const ids = rows.map(({ actionId }) => actionId);
  const found = await sql<{ agent: string; action_id: string; summary: string }>(signal, query, ids);
  const summaries = new Map(found.rows.map(({ agent, action_id, summary }) => [`${agent} ${action_id}`, summary]));
  return rows.map((row) => ({ ...row, summary: summaries.get(`${row.agent} ${row.actionId}`) }));
}
