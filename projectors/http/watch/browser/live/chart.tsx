import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { recordWords } from "../../../../../ledger/readable/marks.js";
import { words } from "../shared/format.js";
import { Card } from "../shared/marks.js";
import { type Bucket, type Measure, sumOf } from "./buckets.js";

/** The measures that are stacked, from the bottom, each with the class that colours it. */
export type Series = readonly (readonly [measure: Measure, tone: string])[];

export const byVerdict: Series = [
  ["verified", "accent"],
  ["partial", "warn"],
  ["failClosed", "bad"],
];

const measureWords: Partial<Record<Measure, string>> = { ...recordWords, failClosed: recordWords.fail_closed };

interface Props {
  readonly buckets: readonly Bucket[];
  readonly series: Series;
}

export function Bars({ buckets, series, onPoint }: Props & { onPoint?(bucket?: Bucket): void }): VNode {
  const top = tallest({ buckets, series }) || 1;
  return (
    <div class="bars" aria-hidden="true" onPointerLeave={() => onPoint?.()}>
      {buckets.map((bucket) => (
        <span key={bucket.start} onPointerEnter={() => onPoint?.(bucket)}>
          {series.map(([measure, tone]) => {
            const value = bucket[measure];
            return value ? <i key={measure} class={tone} style={{ height: `${(100 * value) / top}%` }} /> : null;
          })}
        </span>
      ))}
    </div>
  );
}

const label = new Intl.DateTimeFormat([], {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

/** Its legend gives the totals, or those of the bar under the pointer. */
export function Chart({ title, format, ...chart }: Props & { title: string; format(value: number): string }): VNode {
  const { buckets, series } = chart;
  const [pointed, setPointed] = useState<Bucket>();
  const legend = (
    <span class="legend">
      {pointed && <time>{label.format(pointed.start)}</time>}
      {series.map(([measure, tone]) => (
        <span key={measure} class={tone}>
          {format(sumOf(pointed ? [pointed] : buckets, measure))}{" "}
          {series.length > 1 && (measureWords[measure] ?? words(measure))}
        </span>
      ))}
    </span>
  );
  return (
    <Card title={title} about={legend}>
      <figure class="chart">
        <span class="peak">{format(tallest(chart))}</span>
        <Bars {...chart} onPoint={setPointed} />
        <figcaption>
          {[0, Math.floor(buckets.length / 2)].map((at) => (
            <time key={at}>{label.format(buckets[at]?.start)}</time>
          ))}
          <span>now</span>
        </figcaption>
      </figure>
    </Card>
  );
}

function tallest({ buckets, series }: Props): number {
  return Math.max(0, ...buckets.map((bucket) => sumOf([bucket], ...series.map(([measure]) => measure))));
}
