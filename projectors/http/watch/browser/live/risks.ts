import type { Citing } from "../../../../../ledger/readable/marks.js";
import { type AlertFilters, alertsQuery } from "../../../../alerts/query.js";
import { sql } from "./bridge.js";

/** The alerts that give some sessions or some actions their risk marks. */
export async function alertsAbout(
  signal: AbortSignal,
  about: Pick<AlertFilters, "sessionIds" | "actionIds">,
): Promise<readonly Citing[]> {
  if (!(about.sessionIds ?? about.actionIds)?.length) return [];
  const query = alertsQuery({ ...about, limit: 100_000 });
  return (await sql<Citing>(signal, query.sql, query.parameters)).rows;
}
