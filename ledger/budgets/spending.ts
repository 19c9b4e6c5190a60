// What each agent has spent in the current hour, day and month, as a fold of what the gates logged.
import type { Channel } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { fallbackCostUsd } from "./fallback-price.js";

export const periods = ["hour", "day", "month"] as const;
export const measures = ["toolCalls", "modelCalls", "tokens", "costUsd"] as const;
export type Period = (typeof periods)[number];
export type Measure = (typeof measures)[number];

/** Cost is kept in whole billionths of a dollar, so that sums are exact. `unpriced` counts calls charged an estimate. */
export type Amounts = Partial<Record<Exclude<Measure, "costUsd"> | "costNanos" | "unpriced", number>>;

export interface Charge {
  /** The same wherever this charge is seen: at the gate, and later in the log. */
  readonly key: string;
  readonly agent: string;
  readonly atMillis: number;
  readonly amounts: Amounts;
}

/** Totals by agent and window, such as "my-agent 2026-03-01" for a day. */
export type Spending = Map<string, Amounts>;

/** The channels whose calls a gate can refuse. What an agent reports of itself spends nothing. */
export const meteredChannels: readonly Channel[] = ["hook", "gateway"];

type Metered = Pick<Event, "kind" | "phase" | "actionId" | "decision" | "llm" | "inputBytes">;

export function chargeOf(agent: string, event: Metered, atMillis: number): Charge | undefined {
  const amounts = amountsOf(event);
  return amounts && { key: `${agent} ${event.actionId}`, agent, atMillis, amounts };
}

export function spend(spending: Spending, { agent, atMillis, amounts }: Charge): void {
  for (const period of periods) {
    const key = `${agent} ${windowOf(period, atMillis)}`;
    spending.set(key, sum(spending.get(key) ?? {}, amounts));
  }
}

/** What an agent has spent in the window that holds `now`, with the charges that the log does not show yet. */
export function spentIn(
  spending: Spending,
  unlogged: Iterable<Charge>,
  agent: string,
  period: Period,
  now: number,
): Amounts {
  const start = windowStart(period, now);
  const own = [...unlogged].filter((charge) => charge.agent === agent && charge.atMillis >= start);
  return own.map((charge) => charge.amounts).reduce(sum, spending.get(`${agent} ${windowOf(period, now)}`) ?? {});
}

export function amountOf(amounts: Amounts, measure: Measure): number {
  return measure === "costUsd" ? (amounts.costNanos ?? 0) / 1e9 : (amounts[measure] ?? 0);
}

export function agentsIn(spending: Spending): string[] {
  return [...new Set([...spending.keys()].map((key) => key.slice(0, key.indexOf(" "))))];
}

/** Drops the windows that have ended. */
export function forgetPast(spending: Spending, now: number): void {
  const isPast = (window: string): boolean => window < new Date(now).toISOString().slice(0, window.length);
  for (const key of spending.keys()) if (isPast(key.slice(key.indexOf(" ") + 1))) spending.delete(key);
}

/** Windows follow the calendar, in UTC. */
export function windowStart(period: Period, millis: number): number {
  const window = windowOf(period, millis);
  return Date.parse(window + "0000-01-01T00:00:00Z".slice(window.length));
}

function windowOf(period: Period, millis: number): string {
  return new Date(millis).toISOString().slice(0, { hour: 13, day: 10, month: 7 }[period]);
}

/** A tool call is charged at its decision, and a model call at its outcome, which even a crash leaves in the log. */
function amountsOf({ kind, phase, decision, llm, inputBytes }: Metered): Amounts | undefined {
  if (kind !== "llm") return decision?.ruling === "allow" || decision?.ruling === "ask" ? { toolCalls: 1 } : undefined;
  if (phase !== "completed" && phase !== "failed" && phase !== "unknown") return undefined;
  const { inputTokens = 0, outputTokens = 0, costUsd } = llm ?? {};
  const estimate = costUsd === undefined ? fallbackCostUsd(llm ?? {}, inputBytes) : 0;
  const costNanos = Math.round((costUsd ?? estimate) * 1e9);
  return { modelCalls: 1, tokens: inputTokens + outputTokens, costNanos, unpriced: Number(estimate > 0) };
}

function sum(left: Amounts, right: Amounts): Amounts {
  const total = { ...left };
  for (const key of ["toolCalls", "modelCalls", "tokens", "costNanos", "unpriced"] as const) {
    if (right[key]) total[key] = (total[key] ?? 0) + right[key];
  }
  return total;
}
