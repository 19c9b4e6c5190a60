import type { VNode } from "preact";
import { recordWords } from "../../../../../ledger/readable/marks.js";
import { compact, dollars } from "../shared/format.js";
import { type Bucket, type Measure, type Period, sumOf } from "./buckets.js";
import { Bars, byVerdict } from "./chart.js";
import { linkTo } from "./place.js";

/** Four figures for a period, each of which leads to what it counts. */
export function Totals({ buckets, period }: { buckets: readonly Bucket[] | undefined; period: Period }): VNode {
  const sum = (...measures: Measure[]): number => sumOf(buckets ?? [], ...measures);
  const tiles = [
    {
      title: "Actions",
      figure: compact(sum("verified", "partial", "failClosed")),
      note: `in the last ${period}`,
      series: byVerdict,
      link: linkTo("actions", { period }),
    },
    {
      title: "Unreliable records",
      figure: compact(sum("failClosed")),
      note: `and ${compact(sum("partial"))} ${recordWords.partial}`,
      series: byVerdict.slice(1),
      link: linkTo("actions", {
        period,
        verdict: sum("failClosed") === 0 && sum("partial") > 0 ? "partial" : "fail_closed",
      }),
      tone: sum("failClosed") > 0 ? "bad" : "",
    },
    {
      title: "Denied",
      figure: compact(sum("denied")),
      note: `and ${compact(sum("failed"))} failed`,
      series: [
        ["failed", "quiet"],
        ["denied", "bad"],
      ] as const,
      link: linkTo("actions", { period, state: sum("denied") === 0 && sum("failed") > 0 ? "failed" : "denied" }),
    },
    {
      title: "Model cost",
      figure: dollars(sum("cost")),
      note: sum("unpriced") > 0 ? `and ${compact(sum("unpriced"))} unpriced` : `${compact(sum("tokens"))} tokens`,
      series: [["cost", "llm"]] as const,
      link: linkTo("activity", { period }),
    },
  ];
  return (
    <div class="totals">
      {tiles.map(({ title, figure, note, series, link, tone = "" }) => (
        <a key={title} class={`card ${tone}`} href={link}>
          <span class="muted">{title}</span>
          <strong>{buckets ? figure : "–"}</strong>
          <small class="muted">{buckets && note}</small>
          <Bars buckets={pairs(buckets ?? [])} series={series} />
        </a>
      ))}
    </div>
  );
}

/** A small chart has room for half as many bars. */
function pairs(buckets: readonly Bucket[]): Bucket[] {
  const drawn = ["verified", "partial", "failClosed", "failed", "denied", "cost"] as const;
  return buckets.flatMap(({ start }, at) =>
    at % 2 ? [] : { start, ...Object.fromEntries(drawn.map((one) => [one, sumOf(buckets.slice(at, at + 2), one)])) },
  );
}
