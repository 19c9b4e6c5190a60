import { sql } from "./bridge.js";

const [minute, hour, day] = [60_000, 3_600_000, 86_400_000];

/** Each period, as a number of buckets and their width. */
export const periods = {
  hour: [60, minute],
  "24 hours": [48, hour / 2],
  "7 days": [56, 3 * hour],
  "30 days": [30, day],
} as const;
export type Period = keyof typeof periods;

export const isPeriod = (text = ""): text is Period => Object.hasOwn(periods, text);

export type Measure =
  "verified" | "partial" | "failClosed" | "denied" | "failed" | "calls" | "unpriced" | "tokens" | "cost";
export type Bucket = Partial<Record<Measure, number>> & { readonly start: number };

/** Buckets start on the reader's own hours and days. The last one is the present. */
export function startOf(period: Period): number {
  const [count, width] = periods[period];
  const zone = new Date().getTimezoneOffset() * minute;
  return (Math.floor((Date.now() - zone) / width) + 1 - count) * width + zone;
}

/** An event is at most five minutes ahead of its recording. That bound lets DuckDB skip older rows. */
export function actionsSince(start: number): string {
  return `recorded_at >= epoch_ms(${start - 5 * minute}) AND coalesce(requested_at, recorded_at) >= epoch_ms(${start})`;
}

export async function loadBuckets(signal: AbortSignal, period: Period): Promise<Bucket[]> {
  const [count, width] = periods[period];
  const start = startOf(period);
  const place = (time: string): string => `least((epoch_ms(${time}) - ${start}) // ${width}, ${count - 1}) AS place`;
  const { rows } = await sql<Bucket & { place: number }>(
    signal,
    `
    FROM (
      SELECT ${place("coalesce(requested_at, recorded_at)")}, count_if(verdict = 'verified') AS verified,
        count_if(verdict = 'partial') AS partial, count_if(verdict = 'fail_closed') AS "failClosed",
        count_if(state = 'denied') AS denied, count_if(state = 'failed') AS failed
      FROM actions WHERE ${actionsSince(start)} GROUP BY 1
    ) LEFT JOIN (
      SELECT ${place("requested_at")}, count(*) AS calls, count_if(cost_usd IS NULL AND state = 'completed') AS unpriced,
        sum(coalesce(input_tokens, 0) + coalesce(output_tokens, 0))::DOUBLE AS tokens, sum(cost_usd) AS cost
      FROM llm_calls WHERE requested_at >= epoch_ms(${start}) GROUP BY 1
    ) USING (place)`,
  );
  return Array.from({ length: count }, (_, at) => ({
    ...rows.find((row) => row.place === at),
    start: start + at * width,
  }));
}

export function sumOf(buckets: readonly Bucket[], ...added: readonly Measure[]): number {
  return buckets.reduce((total, bucket) => added.reduce((sum, measure) => sum + (bucket[measure] ?? 0), total), 0);
}
