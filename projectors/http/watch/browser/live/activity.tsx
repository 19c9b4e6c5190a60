import type { VNode } from "preact";
import { compact, dollars } from "../shared/format.js";
import { Empty, Notice } from "../shared/marks.js";
import { actionsSince, isPeriod, loadBuckets, periods, startOf } from "./buckets.js";
import { byVerdict, Chart } from "./chart.js";
import { linkTo, type Settings } from "./place.js";
import { useLive } from "./pulse.js";
import { QueryCard } from "./query-card.js";

export function Activity({ settings: { period: asked = "" } }: { settings: Settings }): VNode {
  const period = isPeriod(asked) ? asked : "24 hours";
  const { data: buckets, problem } = useLive(period, 3000, (signal) => loadBuckets(signal, period));
  const start = startOf(period);
  const models = `
    SELECT model, count(*) AS calls, sum(input_tokens) AS tokens_in, sum(output_tokens) AS tokens_out,
      median(latency_ms) AS median_ms, sum(cost_usd) AS cost_usd
    FROM llm_calls WHERE requested_at >= epoch_ms(${start}) GROUP BY 1 ORDER BY cost_usd DESC, calls DESC LIMIT 12`;
  const tools = `
    SELECT name AS tool, count(*) AS calls, count_if(state = 'failed') AS failed, count_if(state = 'denied') AS denied,
      median(duration_ms) AS median_ms
    FROM actions WHERE kind = 'tool' AND ${actionsSince(start)} GROUP BY 1 ORDER BY calls DESC, tool LIMIT 12`;
  return (
    <>
      <nav class="periods" aria-label="Period">
        {Object.keys(periods).map((name) => (
          <a key={name} href={linkTo("activity", { period: name })} aria-current={name === period}>
            Last {name}
          </a>
        ))}
      </nav>
      {problem && <Notice tone="bad">{problem}</Notice>}
      <div class="halves">
        {buckets && (
          <Chart title="Actions, by the state of their record" buckets={buckets} series={byVerdict} format={compact} />
        )}
        {buckets && <Chart title="Model cost" buckets={buckets} series={[["cost", "llm"]]} format={dollars} />}
        <QueryCard title="Tools" about="The busiest" query={tools}>
          <Empty title="No tool calls in this period" command="ledger setup">
            Hooks, the MCP proxy and the SDKs record them.
          </Empty>
        </QueryCard>
        <QueryCard title="Models" about="Cost is an estimate, and leaves out calls with no known price" query={models}>
          <Empty title="No model calls in this period" command="ledger wrap claude -- claude">
            Calls that the gateway or a client's transcript shows are recorded with their tokens and cost.
          </Empty>
        </QueryCard>
      </div>
    </>
  );
}
