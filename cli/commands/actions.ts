import { type Command, Option } from "commander";
import { sessionPseudonym } from "../../ledger/digests.js";
import { loadVerifier } from "../../ledger/keys/keyring.js";
import { verdicts } from "../../ledger/lifecycle/verdict.js";
import { askSql } from "../../projectors/sql/client.js";
import { rowObjects } from "../../projectors/sql/query.js";
import { isoTime, parseMomentMicros } from "../../proto/time.js";
import { handler, type Invocation, wholeNumber } from "../invocation.js";
import { tableLines } from "../output/rows.js";
import { mentionSpool } from "../output/spool.js";

interface Options {
  agent?: string;
  session?: string;
  since?: string;
  verdict?: string;
  limit: number;
}

const recentActions = `
  SELECT action_id AS "actionId", agent, session_id AS "sessionId", kind, name, state, verdict, reasons, trust,
    requested_at AS "requestedAt", duration_ms AS "durationMs", recorded_at AS "recordedAt"
  FROM actions
  WHERE ($1::VARCHAR IS NULL OR agent = $1) AND ($2::VARCHAR IS NULL OR session_id IN ($2, $3::VARCHAR))
    AND ($4::TIMESTAMP IS NULL OR coalesce(requested_at, recorded_at) >= $4::TIMESTAMP) AND ($5::VARCHAR IS NULL OR verdict = $5)
  ORDER BY coalesce(requested_at, recorded_at) DESC, first_log_index DESC LIMIT $6::BIGINT`;

export function register(program: Command): void {
  program
    .command("actions")
    .description("list recent actions, newest first")
    .option("--agent <agent>", "of one agent")
    .option("--session <id>", "of one session")
    .option("--since <time>", "an ISO time, or a duration such as 2h")
    .addOption(new Option("--verdict <verdict>", "with one verdict").choices(verdicts))
    .option("--limit <count>", "at most this many", wholeNumber, 50)
    .action(handler(actions));
}

async function actions({ home, options, print }: Invocation<Options>): Promise<void> {
  const { agent = null, session = null, since, verdict = null, limit } = options;
  const from = since === undefined ? null : isoTime(parseMomentMicros(since, Date.now()));
  const pseudonym = session && sessionPseudonym(loadVerifier(home).name, session);
  const found = rowObjects(
    await askSql(home, { sql: recentActions, parameters: [agent, session, pseudonym, from, verdict, String(limit)] }),
  );
  mentionSpool(home);
  print(found, () => {
    if (found.length === 0) return ["No actions match."];
    const rows = found.map((row) => {
      const reasons = Array.isArray(row.reasons) && row.reasons.length > 0 ? ` (${row.reasons.join(", ")})` : "";
      const time = `${String(row.requestedAt ?? row.recordedAt).slice(0, 19)}Z`;
      return [time, row.agent, row.kind, row.name, row.state, `${row.verdict}${reasons}`, row.actionId].map(
        (cell) => cell ?? "",
      );
    });
    return tableLines({ columns: ["time", "agent", "kind", "name", "state", "verdict", "action"], rows });
  });
}
