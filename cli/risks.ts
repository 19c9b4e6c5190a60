import * as z from "zod/mini";
import type { Home } from "../infra/home.js";
import { severities } from "../ledger/alerts/alert.js";
import type { Citing } from "../ledger/readable/marks.js";
import { type AlertFilters, alertsQuery } from "../projectors/alerts/query.js";
import { rowObjects } from "../projectors/sql/query.js";
import { askTables } from "./tables.js";

const citing = z.object({
  severity: z.enum(severities),
  sessionId: z.nullable(z.string()),
  actionIds: z.array(z.string()),
});

/** The alerts that give some sessions or some actions their risk marks. */
export async function alertsAbout(
  home: Home,
  about: Pick<AlertFilters, "sessionIds" | "actionIds">,
): Promise<Citing[]> {
  if (!(about.sessionIds ?? about.actionIds)?.length) return [];
  const answer = await askTables(home, alertsQuery({ ...about, limit: 100_000 }));
  return rowObjects(answer).map((row) => citing.parse(row));
}
