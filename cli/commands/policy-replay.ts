import { existsSync } from "node:fs";
import { type PastCall, Projects, recordedCalls, transcriptCalls } from "../../adapters/hooks/trial/past-calls.js";
import { trialJudge } from "../../adapters/hooks/trial/ruling.js";
import { listIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import type { SimulatedAlert } from "../../ingest/edge/alerts/simulation.js";
import { rootsOf } from "../../ingest/edge/gate/places.js";
import type { Policy } from "../../ingest/edge/gate/policy.js";
import { maxCited, severities } from "../../ledger/alerts/alert.js";
import { groundOf } from "../../ledger/details/outcomes.js";
import { openEvidence } from "../../ledger/evidence.js";
import { askSql } from "../../projectors/sql/client.js";
import { messageOf } from "../../proto/errors.js";
import type { Ruling } from "../../proto/event.js";
import { isoTime, parseMomentMicros } from "../../proto/time.js";
import type { Invocation } from "../invocation.js";
import { clipped } from "../output/figures.js";
import { tableLines } from "../output/rows.js";
import { counted, plain, say } from "../output/terminal.js";
import { vaultLocked } from "../subject.js";
import { policyOnTrial, type TrialOptions } from "./policy-test.js";
import { partsOf } from "./show.js";

interface Options extends TrialOptions {
  since?: string;
  transcripts?: string | true;
}

interface Change {
  readonly time: string | null;
  readonly agent: string;
  readonly sessionId: string | null;
  readonly actionId: string | null;
  readonly summary: string;
  readonly was: Ruling;
  readonly ruling: Ruling;
  readonly reasons: readonly string[];
}

/** What a rule would have raised in one session. Its repeats fold, as a real alert's do. */
interface WouldAlert extends SimulatedAlert, Pick<Change, "time" | "agent" | "sessionId" | "summary"> {
  readonly actionIds: string[];
  count: number;
}

interface Replay {
  readonly source: "details" | "transcripts";
  readonly since: string;
  readonly calls: number;
  /** Calls that could not be judged again, or that were refused for a reason outside the policy. */
  readonly skipped: number;
  readonly changes: readonly Change[];
  readonly alerts: readonly WouldAlert[];
}

const lastWeek = (): string => isoTime(parseMomentMicros("7d", Date.now()));
/** Sealing waits for its summary, so that covers only the newest calls. */
const callsBeforeSealing = 2000;

export async function replay({ home, options, print }: Invocation<Options>): Promise<void> {
  const { since = lastWeek(), transcripts, agent } = options;
  const { policy } = await policyOnTrial(home, options);
  let result = transcripts ? undefined : await compare(home, policy, "details", since, recorded(home, since, agent));
  if (!result || result.calls + result.skipped === 0) {
    if (result) say("No details were recorded in that time, so this is from the clients' own transcripts.");
    const path = transcripts === true ? undefined : transcripts;
    result = await compare(home, policy, "transcripts", since, transcriptCalls(path, Date.parse(since) * 1000, agent));
  }
  const replayed = result;
  print(replayed, () => {
    const rows = replayed.changes.map(({ time, agent, was, ruling, reasons, summary }) => [
      time ? `${time.slice(0, 19)}Z` : "",
      agent,
      was,
      ruling,
      ruling === "allow" ? "" : (reasons[0] ?? ""),
      clipped(summary, 80),
    ]);
    const table = tableLines({ columns: ["time", "agent", "was", "would be", "reason", "call"], rows });
    const raised = replayed.alerts.map(({ time, agent, severity, rule, count, summary }) => [
      time ? `${time.slice(0, 19)}Z` : "",
      agent,
      severity,
      count > 1 ? `${rule} (${count} times)` : rule,
      clipped(summary, 80),
    ]);
    const alerts = tableLines({ columns: ["time", "agent", "severity", "would raise", "call"], rows: raised });
    return [
      ...(rows.length > 0 ? [...table, ""] : []),
      ...(raised.length > 0 ? [...alerts, ""] : []),
      ...summaryLines(replayed),
    ];
  });
}

/** Says what a policy would have changed in the last week. Whatever goes wrong here, the policy can still be sealed. */
export async function summarizeBeforeSealing(
  home: Home,
  policy: Policy,
  tell: (line: string) => void,
): Promise<{ calls: number; changed: number } | null> {
  try {
    const since = lastWeek();
    const result = await compare(home, policy, "details", since, recorded(home, since, undefined, callsBeforeSealing));
    if (result.calls === 0) {
      tell('No recorded calls to compare it with. "ledger policy replay" can try it on past transcripts.');
      return { calls: 0, changed: 0 };
    }
    for (const line of summaryLines(result)) tell(line);
    if (result.changes.length > 0) tell('"ledger policy replay" lists them.');
    return { calls: result.calls, changed: result.changes.length };
  } catch (error) {
    tell(plain(`It could not be compared with recorded calls: ${messageOf(error)}`));
    return null;
  }
}

async function* recorded(
  home: Home,
  since: string,
  agent: string | undefined,
  limit = 2 ** 31,
): AsyncGenerator<PastCall | undefined> {
  if (existsSync(home.link) || listIfPresent(home.vault).length === 0) return;
  const sql = `
    SELECT action_id, min(first_log_index) AS first FROM actions SEMI JOIN details USING (agent, action_id)
    WHERE kind = 'tool' AND requested_at >= $1::TIMESTAMPTZ AND $2 IN ('', agent)
    GROUP BY ALL ORDER BY first DESC LIMIT ${limit}`;
  const answer = await askSql(home, { sql, parameters: [since, agent ?? ""] });
  if (answer.vaultLocked) throw vaultLocked(home);
  const evidence = openEvidence(home);
  const [open, projects] = [await partsOf(home, evidence), new Projects()];
  for (const [id] of answer.rows.toReversed()) yield* recordedCalls(evidence.find.action(String(id)), open, projects);
}

async function compare(
  home: Home,
  policy: Policy,
  source: Replay["source"],
  since: string,
  past: AsyncIterable<PastCall | undefined>,
): Promise<Replay> {
  const roots = rootsOf(home);
  const judges = new Map<string, ReturnType<typeof trialJudge>>();
  const changes: Change[] = [];
  const raised = new Map<string, WouldAlert>();
  const counts = { calls: 0, skipped: 0 };
  for await (const one of past) {
    counts[one ? "calls" : "skipped"]++;
    if (!one) continue;
    const { call, was, timeMicros, sessionId = null, actionId = null } = one;
    // A colleague's `~` is their own home.
    const userHome = /^\/(home|Users)\/[^/]+(?=\/)/.exec(call.cwd)?.[0] ?? roots.userHome;
    const judge = judges.get(userHome) ?? trialJudge(policy, { ...roots, userHome });
    judges.set(userHome, judge);
    const { ruling, reasons, alerts } = judge({ ...one, wasDenied: was === "deny" || was === "steer" });
    const time = timeMicros === undefined ? null : isoTime(timeMicros);
    if (ruling !== was)
      changes.push({ time, agent: call.agent, sessionId, actionId, summary: one.summary(), was, ruling, reasons });
    for (const alert of alerts) {
      const key = `${call.agent} ${sessionId} ${alert.rule}`;
      const first = { ...alert, time, agent: call.agent, sessionId, actionIds: [], count: 0 };
      const folded: WouldAlert = raised.get(key) ?? { ...first, summary: one.summary() };
      folded.count += 1;
      if (actionId && folded.actionIds.length < maxCited) folded.actionIds.push(actionId);
      raised.set(key, folded);
    }
  }
  return { source, since, ...counts, changes, alerts: [...raised.values()] };
}

function summaryLines({ calls, skipped, changes, alerts, since, source }: Replay): string[] {
  const kinds = new Map<string, number>();
  for (const { was, ruling, reasons } of changes) {
    const kind = `from ${was} to ${ruling}${ruling === "allow" ? "" : `, because ${groundOf(reasons)}`}`;
    kinds.set(kind, (kinds.get(kind) ?? 0) + 1);
  }
  const bySeverity = severities.toReversed().flatMap((severity) => {
    const { length } = alerts.filter((alert) => alert.severity === severity);
    return length > 0 ? `${length} ${severity}` : [];
  });
  const judged = source === "details" ? counted(calls, "recorded call") : `${counted(calls, "call")} in transcripts`;
  return [
    `Of ${judged} since ${since.slice(0, 16)}Z, ${changes.length || "none"} would be ruled differently.`,
    ...[...kinds].sort(([, left], [, right]) => right - left).map(([kind, count]) => `  ${count} ${kind}`),
    ...(alerts.length > 0 ? [`They would raise ${counted(alerts.length, "alert")}: ${bySeverity.join(", ")}.`] : []),
    ...(skipped > 0 ? [`${counted(skipped, "other call")} could not be compared.`] : []),
  ];
}
