import type { LedgerError } from "../../proto/errors.js";

// Control characters, line separators, and the marks that reorder text.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const unsafe = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
/** In JSON a bare line break is only layout, and a long document has too many to visit each. */
const unsafeInJson = new RegExp(`(?!\\n)${unsafe.source}`, "g");
const shortEscapes: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Makes anyone's text safe to show on one line of a terminal. Pass everything that came from outside through it. */
export function plain(text: string): string {
  return text.replace(
    unsafe,
    (character) => shortEscapes[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** JSON that is also safe to show in a terminal. */
export function safeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(unsafeInJson, plain);
}

const styles = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 } as const;
export type Style = keyof typeof styles;

export interface Styled {
  readonly text: string;
  readonly style?: Style | undefined;
}

export function paint(style: Style | undefined, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return style && stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb"
    ? `\x1b[${styles[style]}m${text}\x1b[0m`
    : text;
}

export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join("\n")}\n`);
}

export function printJson(document: unknown): void {
  printLines([safeJson(document, 2)]);
}

/** A diagnostic, on stderr. */
export function say(message: string): void {
  process.stderr.write(`${plain(message)}\n`);
}

export function printError({ code, message }: LedgerError, json: boolean): void {
  // DuckDB points at the fault in a query with lines of its own.
  const text = code === "sql_invalid" ? message.split("\n").map(plain).join("\n") : plain(message);
  process.stderr.write(`${paint("red", code, process.stderr)}: ${text}\n`);
  if (json) printJson({ error: { code, message } });
}

export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}
