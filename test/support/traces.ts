// Reads an agent adapter's trace, and the ledger's tables, as short lines to compare.
import type { TestLedger } from "./ledger.js";

/** Each action of a trace, as "kind name: requested decided completed". */
export function actionsIn(trace: { events: readonly any[] }): string[] {
  const lines = new Map<string, string>();
  for (const { actionId, kind, name, phase, decision } of trace.events.filter(({ phase }) => phase !== "note")) {
    const line = lines.get(actionId) ?? `${kind} ${name}:`;
    lines.set(actionId, phase === "requested" ? line : `${line} ${decision?.ruling ?? phase}`);
  }
  return [...lines.values()];
}

/** Each action of an agent, in log order, as "kind name: state". */
export async function actionsOf(ledger: TestLedger, agent: string): Promise<string[]> {
  const rows = await ledger.sql(`SELECT * FROM actions WHERE agent = '${agent}' ORDER BY first_log_index`);
  return rows.map(
    ({ kind, name, state, verdict }) => `${kind} ${name}: ${verdict === "fail_closed" ? verdict : state}`,
  );
}

/** Each leak of an agent, as "source -> sink (encoding)". */
export async function leaksOf(ledger: TestLedger, agent: string): Promise<string[]> {
  const rows = await ledger.sql(`
    SELECT source.name AS source, sink.name AS sink, detail FROM security_events leak
    JOIN actions sink USING (action_id) JOIN actions source ON source.action_id = leak.source_action_id
    WHERE leak.agent = '${agent}' AND type = 'canary_leaked' ORDER BY log_index`);
  return rows.map(({ source, sink, detail }) => `${source} -> ${sink} (${detail})`);
}
