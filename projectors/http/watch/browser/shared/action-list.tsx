import type { VNode } from "preact";
import type { Severity } from "../../../../../ledger/alerts/alert.js";
import type { ActionSummary } from "../../../../../ledger/verify/report.js";
import { moment, span, visible, words } from "./format.js";
import { useKeys } from "./keys.js";
import { KindIcon, RecordMark, RiskMark, toneOf } from "./marks.js";

export interface ActionRow extends ActionSummary {
  readonly kind: string;
  readonly risk?: Severity | undefined;
  readonly time: string;
  readonly durationMs: number | null;
  readonly commands: readonly string[] | null;
  /** Why it was denied, or how it failed. */
  readonly cause: string | null;
  /** From its details, where the reader may see those. */
  readonly summary?: string | null | undefined;
}

export type Chosen = Pick<ActionSummary, "actionId" | "agent">;

interface Props {
  readonly rows: readonly ActionRow[];
  readonly chosen: Chosen | undefined;
  onChoose(action: Chosen | undefined): void;
}

export function ActionList({ rows, chosen, onChoose }: Props): VNode {
  const place = rows.findIndex(({ actionId, agent }) => actionId === chosen?.actionId && agent === chosen.agent);
  const step = (by: number) => (): void => onChoose(rows[place < 0 ? 0 : place + by] ?? chosen);
  useKeys({ j: step(1), k: step(-1) });
  return (
    <ol class="actions" aria-label="Actions">
      {rows.map((row, at) => (
        <li key={`${row.agent} ${row.actionId}`}>
          <button type="button" aria-current={at === place} onClick={() => onChoose(row)}>
            <time title={row.time}>{moment(row.time)}</time>
            <KindIcon kind={row.kind} />
            <span class="name">
              <bdi>{visible(row.name ?? row.actionId)}</bdi>
              <code>{visible(subjectOf(row))}</code>
            </span>
            <span class="agent">{row.agent}</span>
            <span class={`state ${row.state === "completed" ? "" : toneOf(row.state ?? "")}`}>
              {words(row.state ?? "")}
              {row.cause && `: ${visible(words(row.cause))}`}
            </span>
            <span class="took">{row.durationMs === null || row.state === "denied" ? "" : span(row.durationMs)}</span>
            <span class="verdict marks">
              <RiskMark risk={row.risk} />
              <RecordMark verdict={row.verdict} reasons={row.reasons} />
            </span>
          </button>
        </li>
      ))}
    </ol>
  );
}

/** A summary such as "Edit src/math.js" starts with the name, which the row has already. */
function subjectOf({ name, summary, commands }: ActionRow): string {
  return summary?.startsWith(`${name} `) ? summary.slice(`${name} `.length) : (summary ?? commands?.join(" · ") ?? "");
}
