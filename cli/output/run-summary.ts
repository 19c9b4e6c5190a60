import { existsSync } from "node:fs";
import type { RunResult } from "../../adapters/runtimes/run.js";
import { type Usage, usageOfRun } from "../../adapters/runtimes/usage.js";
import type { Home } from "../../infra/home.js";
import type { SandboxReport } from "../../ingest/edge/sandbox/sandbox.js";
import { alertsOf } from "../../ledger/alerts/alert.js";
import { groundOf } from "../../ledger/details/outcomes.js";
import { openEvidence } from "../../ledger/evidence.js";
import type { Raised } from "../../ledger/readable/marks.js";
import { readSession } from "../../ledger/verify/session.js";
import { messageOf } from "../../proto/errors.js";
import { riskText } from "./marks.js";
import { counted, paint, plain } from "./terminal.js";

export interface RunSummary {
  readonly agent: string;
  readonly sessionId: string;
  readonly actionId: string;
  readonly exitCode: number | null;
  readonly signal: string | null;
  /** Null if the log could not be read. */
  readonly usage: Usage | null;
  /** Null for a run without one. */
  readonly sandbox: SandboxReport | null;
  readonly alerts: readonly Raised[];
  readonly verify: string;
  readonly warnings: readonly string[];
}

/** It never throws, since the exit code must be the child's. */
export async function summarize(home: Home, agent: string, result: RunResult): Promise<RunSummary> {
  const { sessionId, actionId, exit, settled, sandbox = null } = result;
  const warnings = [...result.problems];
  if (!settled)
    warnings.push(
      'Some events were not in the log after five seconds. They wait in the spool, on disk; see "ledger status".',
    );
  if (exit?.outlived)
    warnings.push("A process that the agent started is still running. The rest of what it does is not recorded.");
  if (sandbox?.turnedAway)
    warnings.push(`The proxy reset ${counted(sandbox.turnedAway, "connection")} unrecorded, since too many were open.`);
  let usage: Usage | null = null;
  let alerts: Raised[] = [];
  try {
    const session = existsSync(home.link)
      ? await (await import("../joined/verify.js")).provedSession(home, sessionId)
      : readSession(openEvidence(home), sessionId);
    usage = usageOfRun(session);
    alerts = alertsOf(session.entries).map(({ rule, severity }) => ({ rule, severity }));
    const findings = settled ? session.findings : [];
    const gaps = findings.filter(({ reason }) => reason === "coverage_gap").length;
    if (gaps > 0)
      warnings.push(`The installed hook missed ${counted(gaps, "tool call")} that the model asked for (coverage_gap).`);
  } catch (error) {
    warnings.push(`The log could not be read: ${messageOf(error)}`);
  }
  const ended = { exitCode: exit?.code ?? null, signal: exit?.signal ?? null };
  return {
    agent,
    sessionId,
    actionId,
    ...ended,
    usage,
    sandbox,
    alerts,
    verify: `ledger verify --session ${sessionId}`,
    warnings,
  };
}

export function summaryLines(summary: RunSummary): string[] {
  const { agent, sessionId, exitCode, signal, usage, sandbox, alerts, verify, warnings } = summary;
  const ending = signal ?? (exitCode === null ? "not started" : `exit ${exitCode}`);
  return [
    "",
    `${paint("bold", "Recorded", process.stderr)} ${agent} (${ending}) as session ${sessionId}`,
    ...(alerts.length > 0 ? [`  Risk: ${riskText(alerts, process.stderr)}`] : []),
    ...(usage ? [`  ${usageText(usage)}`] : []),
    ...(sandbox ? sandboxLines(sandbox) : []),
    ...warnings.map((warning) => `  ${paint("yellow", "Warning", process.stderr)}: ${plain(warning)}`),
    `  See what it did: ledger show ${sessionId}`,
    `  Verify its record: ${verify}`,
  ];
}

function sandboxLines({ connections, denied, deniedTo }: SandboxReport): string[] {
  return [
    `  Sandboxed, with ${counted(connections, "connection")}${denied > 0 ? `, ${denied} blocked` : ""}`,
    ...deniedTo.map(({ destination, cause }) =>
      plain(`    Blocked ${destination}, because ${groundOf([cause ?? ""])}`),
    ),
  ];
}

function usageText({ calls, inputTokens, outputTokens, costUsd, callsWithoutTokens, callsWithoutCost }: Usage): string {
  if (calls === 0) return "0 model calls went through the gateway, so no tokens or cost are known.";
  const lacking = (count: number): string => (count > 0 ? ` (unknown for ${counted(count, "call")})` : "");
  const tokens = `${inputTokens} tokens in and ${outputTokens ?? "none reported"} out${lacking(callsWithoutTokens)}`;
  const cost = costUsd === null ? "cost unknown" : `cost $${dollars(costUsd)}${lacking(callsWithoutCost)}`;
  return `${counted(calls, "model call")}, ${inputTokens === null ? "tokens unknown" : tokens}, ${cost}`;
}

function dollars(amount: number): string {
  return amount.toFixed(amount >= 1 ? 2 : amount >= 0.01 ? 4 : 6);
}
