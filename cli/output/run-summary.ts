import { setTimeout as sleep } from "node:timers/promises";
import type { RunResult } from "../../adapters/runtimes/run.js";
import type { Home } from "../../infra/home.js";
import { askSql } from "../../projectors/sql/client.js";
import { rowObjects } from "../../projectors/sql/query.js";
import { counted, paint, plain } from "./terminal.js";

/** A total is null where no call reported it. */
interface Usage {
  readonly calls: number;
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  readonly costUsd: number | null;
  readonly callsWithoutUsage: number;
  readonly callsWithoutCost: number;
}

export interface RunSummary extends Partial<Usage> {
  readonly agent: string;
  readonly sessionId: string;
  readonly actionId: string;
  readonly exitCode: number | null;
  readonly signal: string | null;
  readonly verify: string;
  readonly warnings: readonly string[];
}

const usageSql = `
  SELECT count(*) AS calls, sum(input_tokens)::BIGINT AS inputTokens, sum(output_tokens)::BIGINT AS outputTokens,
    sum(cost_usd) AS costUsd, count(*) - count(output_tokens) AS callsWithoutUsage,
    count(*) - count(cost_usd) AS callsWithoutCost
  FROM llm_calls WHERE parent_action_id = $1 AND trust = 'observed'`;

export async function summarize(home: Home, agent: string, result: RunResult): Promise<RunSummary> {
  const { sessionId, actionId, exit, settled, problems } = result;
  const usage = settled ? await usageOf(home, actionId) : undefined;
  const warnings = [
    ...problems,
    !settled && 'Some events have no receipt after five seconds. They wait in the spool; see "ledger status".',
    exit?.outlived && "A process that the agent started is still running. The rest of what it does is not recorded.",
  ].filter((warning) => typeof warning === "string");
  const ended = { exitCode: exit?.code ?? null, signal: exit?.signal ?? null };
  const verify = `ledger verify --session ${sessionId}`;
  return { agent, sessionId, actionId, ...ended, ...usage, verify, warnings };
}

export function summaryLines(summary: RunSummary): string[] {
  const { agent, sessionId, exitCode, signal, verify, warnings } = summary;
  const ending = signal ?? (exitCode === null ? "not started" : `exit ${exitCode}`);
  return [
    "",
    `${paint("bold", "Recorded", process.stderr)} ${agent} (${ending}) as session ${sessionId}`,
    `  ${usageText(summary)}`,
    ...warnings.map((warning) => `  ${paint("yellow", "Warning", process.stderr)}: ${plain(warning)}`),
    `  Verify it: ${verify}`,
  ];
}

function usageText({ calls, inputTokens, outputTokens, costUsd, ...without }: Partial<Usage>): string {
  if (calls === undefined) return "Model calls, tokens and cost are not counted yet: see the table llm_calls.";
  if (calls === 0) return "0 model calls went through the gateway.";
  const lacking = (count = 0): string => (count > 0 ? ` (unknown for ${counted(count, "call")})` : "");
  const tokens = `${inputTokens ?? "?"} tokens in and ${outputTokens} out${lacking(without.callsWithoutUsage)}`;
  const cost = costUsd == null ? "cost unknown" : `cost $${dollars(costUsd)}${lacking(without.callsWithoutCost)}`;
  return `${counted(calls, "model call")}, ${outputTokens === null ? "tokens unknown" : tokens}, ${cost}`;
}

function dollars(amount: number): string {
  return amount.toFixed(amount >= 1 ? 2 : amount >= 0.01 ? 4 : 6);
}

/** Nothing if the tables are away or far behind. */
async function usageOf(home: Home, actionId: string): Promise<Usage | undefined> {
  const asked = askSql(home, { sql: usageSql, parameters: [actionId] }).catch(() => undefined);
  const answer = await Promise.race([asked, sleep(5000, undefined)]);
  // The query names its columns after these fields.
  return answer && (rowObjects(answer)[0] as unknown as Usage);
}
