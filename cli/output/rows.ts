import { type Cell, type Rows, rowObjects } from "../../projectors/sql/query.js";
import { paint, plain, type Styled, safeJson } from "./terminal.js";

export const rowFormats = {
  table: tableLines,
  json: (rows: Rows): string[] => [safeJson(rowObjects(rows), 2)],
  jsonl: (rows: Rows): string[] => rowObjects(rows).map((row) => safeJson(row)),
  csv: ({ columns, rows }: Rows): string[] => [columns, ...rows].map((row) => row.map(csvField).join(",")),
};

export function tableLines({ columns, rows }: Rows): string[] {
  return listLines(
    columns,
    rows.map((row) => row.map((cell) => textOf(cell) ?? "NULL")),
  );
}

/** A table of anyone's text, in which some cells have a colour. */
export function listLines(columns: readonly string[], rows: readonly (readonly (string | Styled)[])[]): string[] {
  const safe = (cell: string | Styled) =>
    typeof cell === "string" ? plain(cell) : { ...cell, text: plain(cell.text) };
  const [heading = "", ...body] = aligned([columns, ...rows].map((row) => row.map(safe)));
  return [paint("bold", heading), ...body];
}

/** Pads cells, which are already safe to show, into columns. */
export function aligned(cells: readonly (readonly (string | Styled)[])[]): string[] {
  const rows = cells.map((row) => row.map((cell): Styled => (typeof cell === "string" ? { text: cell } : cell)));
  const widths: number[] = [];
  for (const row of rows)
    for (const [place, cell] of row.entries())
      widths[place] = Math.min(64, Math.max(widths[place] ?? 0, cell.text.length));
  return rows.map((row) =>
    row
      .map(({ text, style }, place) => paint(style, text) + " ".repeat(Math.max(0, (widths[place] ?? 0) - text.length)))
      .join("  ")
      .trimEnd(),
  );
}

function textOf(cell: Cell): string | undefined {
  if (cell === null) return undefined;
  return typeof cell === "object" ? JSON.stringify(cell) : String(cell);
}

/** RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe, and escapes are spelled out. */
function csvField(cell: Cell): string {
  const text = textOf(cell) ?? "";
  const isFormula = typeof cell === "string" && /^\s*[=+\-@]/.test(text) && !/^-?\d+(\.\d+)?$/.test(text);
  const inert = `${isFormula ? "'" : ""}${text.replace(/[^\n\t]+/g, plain)}`;
  return /[",\n]/.test(inert) || cell === "" ? `"${inert.replaceAll('"', '""')}"` : inert;
}
