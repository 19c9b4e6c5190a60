import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { Home } from "../../infra/home.js";
import { openDetails } from "../../ledger/details/steps.js";
import { openEvidence } from "../../ledger/evidence.js";
import { verdicts } from "../../ledger/lifecycle/verdict.js";
import { readVaultKey } from "../../ledger/vault/key.js";
import { askSql } from "../../projectors/sql/client.js";
import { type Cell, type Query, rowObjects } from "../../projectors/sql/query.js";
import { phases } from "../../proto/event.js";
import { handler, type Invocation, wholeNumber } from "../invocation.js";
import { tableLines } from "../output/rows.js";
import { mentionSpool } from "../output/spool.js";
import { sessionIdOf, sinceOption, vaultLocked } from "../subject.js";
import { partsOf } from "./show.js";

interface Options {
  agent?: string;
  session?: string | undefined;
  since?: string;
  verdict?: string;
  state?: string;
  file?: string;
  host?: string;
  limit: number;
}

export function register(program: Command): void {
  program
    .command("actions")
    .description("list recent actions, newest first")
    .option("--agent <agent>", "of one agent")
    .option("--session <id>", "of one session")
    .addOption(sinceOption())
    .addOption(new Option("--verdict <verdict>", "with one verdict").choices(verdicts))
    .addOption(new Option("--state <state>", "in one state").choices(phases.filter((phase) => phase !== "note")))
    .option("--file <path>", "that named this file, one in this folder, or one that matches this pattern")
    .option("--host <host>", "that named this host, or one under it")
    .option("--limit <count>", "at most this many", wholeNumber, 50)
    .action(handler(actions));
}

async function actions({ home, options, print }: Invocation<Options>): Promise<void> {
  const session = options.session && (await sessionIdOf(home, openEvidence(home), options.session));
  const answer = await askSql(home, queryOf({ ...options, session }));
  if (answer.vaultLocked) throw vaultLocked();
  const rows = rowObjects(answer);
  const summaries = await summariesOf(home, rows);
  const found = rows.map((row, place): typeof row => ({ ...row, summary: summaries[place] ?? null }));
  mentionSpool(home);
  print(found, () => {
    if (found.length === 0) return ["No actions match."];
    const rows = found.map((row) => {
      const reasons = Array.isArray(row.reasons) && row.reasons.length > 0 ? ` (${row.reasons.join(", ")})` : "";
      const time = `${String(row.requestedAt ?? row.recordedAt).slice(0, 19)}Z`;
      return [
        time,
        row.agent,
        row.kind,
        row.name,
        row.state,
        `${row.verdict}${reasons}`,
        row.actionId,
        row.summary,
      ].map((cell) => cell ?? "");
    });
    const columns = [
      "time",
      "agent",
      "kind",
      "name",
      "state",
      "verdict",
      "action",
      summaries.some(Boolean) ? "summary" : "",
    ];
    return tableLines({ columns, rows });
  });
}

function queryOf({ agent, session, since, verdict, state, file, host, limit }: Options): Query {
  const parameters: string[] = [];
  const value = (text: string | number): string => `$${parameters.push(String(text))}::VARCHAR`;
  const among = (table: string, test: string): string =>
    `(agent, action_id) IN (SELECT (agent, action_id) FROM ${table} WHERE ${test})`;
  // A path that is not absolute may be from here, or from any folder in which an agent worked.
  const paths = file === undefined ? [] : [resolve(file), `*/${file.replace(/^\.\/|\/+$/g, "")}`];
  const conditions = [
    agent !== undefined && `agent = ${value(agent)}`,
    session !== undefined && `${value(session)} IN (session_id, client_session_id)`,
    since !== undefined && `coalesce(requested_at, recorded_at) >= ${value(since)}::TIMESTAMP`,
    verdict !== undefined && `verdict = ${value(verdict)}`,
    state !== undefined && `state = ${value(state)}`,
    file !== undefined &&
      among("files", paths.map((path) => `path || '/' GLOB ${value(`${path.replaceAll("[", "[[]")}/*`)}`).join(" OR ")),
    host !== undefined && among("hosts", `ends_with('.' || host, '.' || lower(${value(host)}))`),
  ];
  const sql = `
    SELECT action_id AS "actionId", agent, session_id AS "sessionId", kind, name, state, verdict, reasons, trust,
      requested_at AS "requestedAt", duration_ms AS "durationMs", recorded_at AS "recordedAt"
    FROM actions WHERE ${conditions.filter(Boolean).join(" AND ") || "true"}
    ORDER BY coalesce(requested_at, recorded_at) DESC, first_log_index DESC LIMIT ${value(limit)}::BIGINT`;
  return { sql, parameters };
}

async function summariesOf(home: Home, rows: readonly Record<string, Cell>[]): Promise<(string | undefined)[]> {
  if (rows.length === 0 || !readVaultKey(home)) return [];
  const evidence = openEvidence(home);
  const open = await partsOf(home, evidence);
  return rows.map((row) => {
    const entries = evidence.find.action(String(row.actionId)).filter(({ agent }) => agent === row.agent);
    return openDetails(entries, open).details?.summary;
  });
}
