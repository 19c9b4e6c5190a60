// A bundle is JSON Lines: a header, one line for each entry or row, then the statement. docs/reference/formats.md has the details.
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { parseStrictJson } from "../../proto/json.js";
import type { Line } from "../../proto/lines.js";

export const bundleFormat = "evidence-ledger-bundle";
const newestVersion = 2;
export const maxBundleLineBytes = 4 * 1024 * 1024;

/** An entry that names keys, with its proof. */
export interface KeyProof {
  readonly index: number;
  readonly record: string;
  readonly proof: readonly string[];
}

export interface HeaderLine {
  readonly type: "header";
  readonly format: typeof bundleFormat;
  readonly version: number;
  readonly checkpoint: string;
  /** The key that the sender claims. It proves nothing until the reader has confirmed it. */
  readonly key: string;
  readonly keys: readonly KeyProof[];
}

export interface EntryLine {
  readonly type?: undefined;
  readonly index: number;
  readonly entry: string;
  readonly proof: readonly string[];
}

export type Row = Readonly<Record<string, unknown>>;

/** One row of a query's answer, by column. */
export interface RowLine {
  readonly type: "row";
  readonly row: Row;
}

/** A piece of vault content that the entry before it refers to. */
export interface ContentLine {
  readonly type: "content";
  readonly digest: string;
  readonly salt: string;
  readonly data: string;
}

export interface StatementLine {
  readonly type: "statement";
  readonly note: string;
}

export type BundleLine = HeaderLine | EntryLine | ContentLine | RowLine | StatementLine;

/** A line's JSON and its newline. An entry's line holds only base64, so it is spared the search for text to escape. */
export function formatBundleLine(line: BundleLine): string {
  if (line.type !== undefined || line.proof.length === 0) return `${JSON.stringify(line)}\n`;
  return `{"index":${line.index},"entry":"${line.entry}","proof":["${line.proof.join('","')}"]}\n`;
}

export function parseBundleLine({ number, text }: Line): BundleLine {
  if (text === undefined) throw damagedLine(number, `is over ${maxBundleLineBytes} bytes`);
  let line: unknown;
  try {
    line = JSON.parse(text);
    // With a repeated key, a person who reads the file would see a value that the parser drops and nothing checks.
    if (isObject(line) && line.type === "row") parseStrictJson(text);
  } catch {
    throw damagedLine(number, "is not JSON");
  }
  if (!isObject(line)) throw damagedLine(number, "is not part of a bundle");
  const { type, format, version, checkpoint, key, keys, index, entry, proof, row, note, digest, salt, data } = line;
  if (format === bundleFormat && typeof version === "number" && version > newestVersion) throw newerBundle(version);
  if (type === undefined && isIndex(index) && typeof entry === "string" && isTexts(proof))
    return { index, entry, proof };
  if (type === "row" && isObject(row) && Object.keys(line).length === 2) return { type, row };
  if (type === "content" && typeof digest === "string" && typeof salt === "string" && typeof data === "string")
    return { type, digest, salt, data };
  if (type === "statement" && typeof note === "string") return { type, note };
  const isHeader = type === "header" && format === bundleFormat && (version === 1 || version === newestVersion);
  if (
    isHeader &&
    typeof checkpoint === "string" &&
    typeof key === "string" &&
    Array.isArray(keys) &&
    keys.every(isKeyProof)
  ) {
    return { type, format, version, checkpoint, key, keys };
  }
  throw damagedLine(number, "is not part of a bundle");
}

export function newerBundle(version: number): LedgerError {
  return new LedgerError(
    "format_unsupported",
    `the bundle has format ${version}, from a newer version. Upgrade evidence-ledger.`,
  );
}

export function damagedLine(number: number, problem: string): LedgerError {
  return new LedgerError(
    "tampered",
    `line ${number} ${problem}. The file was changed, or is not a bundle from "ledger export".`,
  );
}

function isKeyProof(value: unknown): value is KeyProof {
  return isObject(value) && isIndex(value.index) && typeof value.record === "string" && isTexts(value.proof);
}

function isIndex(value: unknown): value is number {
  return Number.isSafeInteger(value);
}

function isTexts(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}
