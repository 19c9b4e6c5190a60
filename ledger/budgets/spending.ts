// What each agent and person has spent in the current hour, day and month, as a fold of what the gates logged.
import type { Channel } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { fallbackCostUsd } from "./fallback-price.js";

export const periods = ["hour", "day", "month"] as const;
export const measures = ["toolCalls", "modelCalls", "tokens", "costUsd"] as const;
export type Period = (typeof periods)[number];
export type Measure = (typeof measures)[number];

/** Cost is kept in whole billionths of a dollar, so that sums are exact. `unpriced` counts calls charged an estimate. */
export type Amounts = Partial<Record<Exclude<Measure, "costUsd"> | "costNanos" | "unpriced", number>>;

/** An agent in the ledger's own home, or on the machines of one person. */
export interface Spender {
  readonly agent: string;
  readonly person?: string | undefined;
}

export interface Charge extends Spender {
  /** The same wherever this charge is seen: in a claim, and later in the log. */
  readonly key: string;
  readonly atMillis: number;
  readonly amounts: Amounts;
}

export interface Spending {
  /** By spender and window, such as "my-agent 2026-03-01" or "my-agent/per_… 2026-03-01" for a day. */
  readonly totals: Map<string, Amounts>;
  /** Calls that were let through and whose own charge has not come yet, by their key. */
  readonly claimed: Map<string, Charge>;
}

/** The channels whose calls a gate can refuse. Calls that an agent reports by itself do not count towards budgets. */
export const meteredChannels: readonly Channel[] = ["hook", "gateway"];

type Metered = Pick<Event, "kind" | "phase" | "actionId" | "decision" | "llm" | "inputBytes">;

export function noSpending(): Spending {
  return { totals: new Map(), claimed: new Map() };
}

export function chargeKey(spender: Spender, actionId: string | undefined): string {
  return `${nameOf(spender)} ${actionId}`;
}

export function chargeOf({ agent, person }: Spender, event: Metered, atMillis: number): Charge | undefined {
  const amounts = amountsOf(event);
  return amounts && { key: chargeKey({ agent, person }, event.actionId), agent, person, atMillis, amounts };
}

/** Counts an event. Its own charge replaces the claim for its call, and a denial gives the claim back. */
export function count(spending: Spending, spender: Spender, event: Metered, atMillis: number): void {
  const charge = chargeOf(spender, event, atMillis);
  if (charge || event.phase === "denied") spending.claimed.delete(chargeKey(spender, event.actionId));
  if (!charge) return;
  for (const period of periods) {
    const key = `${nameOf(spender)} ${windowOf(period, atMillis)}`;
    spending.totals.set(key, sum(spending.totals.get(key) ?? {}, charge.amounts));
  }
}

/** The total spent and claimed in the current period, by the spenders that `counts` accepts. */
export function spentIn(
  spending: Spending,
  counts: (spender: Spender) => boolean,
  period: Period,
  now: number,
): Amounts {
  const [start, ending] = [windowStart(period, now), ` ${windowOf(period, now)}`];
  let total: Amounts = {};
  for (const [key, amounts] of spending.totals)
    if (key.endsWith(ending) && counts(spenderIn(key))) total = sum(total, amounts);
  for (const charge of spending.claimed.values())
    if (charge.atMillis >= start && counts(charge)) total = sum(total, charge.amounts);
  return total;
}

export function amountOf(amounts: Amounts, measure: Measure): number {
  return measure === "costUsd" ? (amounts.costNanos ?? 0) / 1e9 : (amounts[measure] ?? 0);
}

export function spendersIn({ totals, claimed }: Spending): Spender[] {
  const all = [...totals.keys(), ...claimed.keys()].map(spenderIn);
  return [...new Map(all.map((spender) => [nameOf(spender), spender])).values()];
}

/** Drops the windows that have ended. */
export function forgetPast({ totals, claimed }: Spending, now: number): void {
  const isPast = (window: string): boolean => window < new Date(now).toISOString().slice(0, window.length);
  for (const key of totals.keys()) if (isPast(key.slice(key.indexOf(" ") + 1))) totals.delete(key);
  for (const [key, { atMillis }] of claimed) if (atMillis < windowStart("month", now)) claimed.delete(key);
}

/** Windows follow the calendar, in UTC. */
export function windowStart(period: Period, millis: number): number {
  const window = windowOf(period, millis);
  return Date.parse(window + "0000-01-01T00:00:00Z".slice(window.length));
}

function nameOf({ agent, person }: Spender): string {
  return person ? `${agent}/${person}` : agent;
}

function spenderIn(key: string): Spender {
  const [agent = "", person] = key.slice(0, key.indexOf(" ")).split("/");
  return { agent, person };
}

function windowOf(period: Period, millis: number): string {
  return new Date(millis).toISOString().slice(0, { hour: 13, day: 10, month: 7 }[period]);
}

/** A tool call is charged at its decision, and a model call at its outcome, which even a crash leaves in the log. */
function amountsOf({ kind, phase, decision, llm, inputBytes }: Metered): Amounts | undefined {
  // A call that waits for an approval is counted by the decision that ends its wait.
  const isPrompted = decision?.ruling === "ask" && !decision.approvalId;
  if (kind !== "llm") return decision?.ruling === "allow" || isPrompted ? { toolCalls: 1 } : undefined;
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
