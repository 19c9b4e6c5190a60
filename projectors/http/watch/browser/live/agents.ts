import { sql } from "./bridge.js";
import { useLive } from "./pulse.js";

/** The agents to choose from: those that the log had a minute ago, and any in the rows on the page. */
export function useAgents(rows: readonly { agent: string }[]): string[] {
  const { data } = useLive("", 60_000, (signal) =>
    sql<{ agent: string }>(signal, "SELECT DISTINCT agent FROM actions ORDER BY 1 LIMIT 500"),
  );
  return [...(data?.rows ?? []), ...rows].map(({ agent }) => agent).sort();
}
