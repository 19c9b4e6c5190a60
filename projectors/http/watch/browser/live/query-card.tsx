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
  /** What to do about a row. It becomes the last column. */
  remedyOf?(row: Readonly<Record<string, unknown>>): string | undefined;
  /** What to show when there are no rows. */
  readonly children: VNode;
}

/** A table that keeps up with the log. */
export function QueryCard({ title, about, query, restMillis = 15_000, remedyOf, children }: Props): VNode {
  const { data, problem } = useLive(query, restMillis, (signal) => sql(signal, query));
  const rows = data?.rows.map((row) => (remedyOf ? { ...row, remedy: remedyOf(row) } : row));
  return (
    <Card title={title} about={about}>
      {problem && <Notice tone="bad">{problem}</Notice>}
      {!data && !problem && <p class="empty muted">Loading…</p>}
      {rows && (rows.length > 0 ? <DataTable rows={rows} linkOf={linkOfCell} /> : children)}
    </Card>
  );
}
