import type { VNode } from "preact";
import { DataTable } from "../shared/data-table.js";
import { Card, Notice } from "../shared/marks.js";
import { sql } from "./bridge.js";
import { linkOfCell } from "./place.js";
import { useLive } from "./pulse.js";

interface Props {
  readonly title: string;
  readonly about?: string;
  readonly query: string;
  readonly restMillis?: number;
  /** What to show when there are no rows. */
  readonly children: VNode;
}

/** A table that keeps up with the log. */
export function QueryCard({ title, about, query, restMillis = 15_000, children }: Props): VNode {
  const { data, problem } = useLive(query, restMillis, () => sql(query));
  return (
    <Card title={title} about={about}>
      {problem && <Notice tone="bad">{problem}</Notice>}
      {!data && !problem && <p class="empty muted">Loading…</p>}
      {data && (data.rows.length > 0 ? <DataTable {...data} linkOf={linkOfCell} /> : children)}
    </Card>
  );
}
