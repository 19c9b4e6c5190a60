import type { ComponentChildren, VNode } from "preact";
import { dollars, moment, span, visible, words } from "./format.js";
import { useMachineName } from "./machines.js";
import { Badge } from "./marks.js";

type Row = Readonly<Record<string, unknown>>;

interface Props {
  readonly rows: readonly Row[];
  readonly columns?: readonly string[];
  /** Show names and values exactly, as for the answer to someone's query. */
  readonly exact?: boolean;
  /** Where a cell leads, if anywhere. */
  linkOf?(column: string, row: Row): string | undefined;
}

/** Columns of whole sentences. */
const prose = new Set(["remedy", "detail"]);

export function DataTable({ rows, columns = Object.keys(rows[0] ?? {}), exact = false, linkOf }: Props): VNode {
  const numeric = new Set(columns.filter((column) => rows.some((row) => typeof row[column] === "number")));
  const classOf = (column: string): string =>
    numeric.has(column) ? "number" : !exact && prose.has(column) ? "prose" : "";
  return (
    <div class="scroller">
      <table class={exact ? "exact" : columns.some((column) => prose.has(column)) ? "wordy" : ""}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} class={classOf(column)}>
                {exact ? visible(column) : headingOf(column)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={place}>
              {columns.map((column) => {
                const cell = exact ? exactCell(row[column]) : friendlyCell(column, row[column]);
                const link = row[column] === null ? undefined : linkOf?.(column, row);
                return (
                  <td key={column} class={classOf(column)} data-label={headingOf(column)}>
                    {link ? <a href={link}>{cell}</a> : cell}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function headingOf(column: string): string {
  return words(column.replace(/_(at|ms|usd|id)$/, ""));
}

function exactCell(value: unknown): ComponentChildren {
  if (value === null || value === undefined) return <span class="muted">NULL</span>;
  return visible(typeof value === "object" ? JSON.stringify(value) : String(value));
}

/** A column's name says what its values are. */
function friendlyCell(column: string, value: unknown): ComponentChildren {
  if (value === null || value === undefined || (Array.isArray(value) && value.length === 0))
    return <span class="muted">–</span>;
  if (Array.isArray(value)) return visible(value.map((code) => words(String(code))).join(", "));
  if (typeof value === "number")
    return column.endsWith("_usd") ? dollars(value) : column.endsWith("_ms") ? span(value) : value.toLocaleString();
  const text = visible(String(value));
  if (column === "machine_id") return <MachineName id={text} />;
  if (column.endsWith("_at")) return <time title={text}>{moment(text)}</time>;
  if (column.endsWith("_id")) return <code title={text}>{text.length > 16 ? `${text.slice(0, 14)}…` : text}</code>;
  return column === "state" || column === "status" ? (
    <Badge code={text} />
  ) : text.includes(" ") ? (
    text
  ) : (
    <span class="word">{text}</span>
  );
}

function MachineName({ id }: { id: string }): VNode {
  return <bdi>{useMachineName()(id)}</bdi>;
}
