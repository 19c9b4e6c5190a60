import { visit } from "jsonc-parser";
import { type OnProgress, readLines } from "../../infra/user-files.js";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import type { Line } from "../../proto/lines.js";
import { type Refused, refused } from "../../proto/receipt.js";

/** A JSON value from a file, or why a line is not one. */
export type Document = { readonly where: string } & ({ readonly value: unknown } | { readonly refusal: Refused });

const maxDocumentBytes = 256 * 1024 * 1024;

/** The values of a file: JSON Lines, which streams, or one JSON document over many lines. An array gives its items. */
export async function* readDocuments(path: string, onProgress?: OnProgress): AsyncGenerator<Document> {
  for await (const document of outermost(path, onProgress)) {
    if (!("value" in document && Array.isArray(document.value))) yield document;
    else
      yield* document.value.map((value: unknown, place) => ({ where: `${document.where}, item ${place + 1}`, value }));
  }
}

async function* outermost(path: string, onProgress?: OnProgress): AsyncGenerator<Document> {
  let held: Line[] | undefined = [];
  let bytes = 0;
  for await (const line of readLines(path, maxDocumentBytes, onProgress)) {
    const document = held?.length ? undefined : documentOf(line);
    if (document && !(held && "refusal" in document && /^[[{]/.test(line.text ?? ""))) {
      held = undefined;
      yield document;
      continue;
    }
    held?.push(line);
    bytes += line.text?.length ?? maxDocumentBytes;
    if (bytes > maxDocumentBytes) throw tooLarge(path);
  }
  if (!held?.[0]) return;
  const whole = documentOf({ number: held[0].number, text: held.map(({ text }) => text).join("\n") });
  // It may be JSON Lines after all, with a damaged first line.
  const isLines = "refusal" in whole && held[1]?.text?.startsWith("{") && held[1].text.endsWith("}");
  if (isLines) yield* held.map(documentOf);
  else yield "refusal" in whole ? { ...whole, where: `line ${brokenLine(held)}` } : whole;
}

/** Where a document of many lines stops being JSON. `JSON.parse` does not always say. */
function brokenLine(lines: readonly Line[]): number | undefined {
  let place = 0;
  const onError = (_code: unknown, _offset: number, _length: number, line: number): never => {
    place = line;
    throw new SyntaxError();
  };
  try {
    visit(withoutNonFinite(lines.map(({ text }) => text).join("\n")), { onError }, { disallowComments: true });
  } catch {
    // The first error is enough.
  }
  return (lines[place] ?? lines.at(-1))?.number;
}

/** The error for a file that is not in the format asked for. It names the format that `value` seems to have. */
export function wrongFormat(path: string, format: string, value: unknown): LedgerError {
  const seems = isObject(value) && Object.entries(telltales).find(([, keys]) => keys.some((key) => key in value));
  const remedy = seems && seems[0] !== format ? `It looks like --format ${seems[0]}` : "Check the file and --format";
  return new LedgerError("file_unreadable", `${path} is not in the format ${format}. ${remedy}.`);
}

const telltales = {
  aep: ["aep_version"],
  otlp: ["resourceSpans"],
  "openai-evals": ["spec", "final_report", "run_id", "first_id"],
  "claude-transcript": ["sessionId", "leafUuid"],
};

function documentOf({ number, text }: Line): Document {
  const where = `line ${number}`;
  if (text === undefined) return { where, refusal: refused(tooLarge("this line")) };
  try {
    return { where, value: parse(text) };
  } catch {
    // The parser's own message quotes the text, which may be content.
    return { where, refusal: refused(new LedgerError("json_invalid", "this is not valid JSON. Check its syntax.")) };
  }
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return JSON.parse(withoutNonFinite(text));
  }
}

/** Python writes NaN and Infinity, which JSON lacks. They read as null. */
function withoutNonFinite(text: string): string {
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*(?:"|$)|NaN|-?Infinity/g;
  return text.replace(tokens, (token) => (token.startsWith('"') ? token : "null"));
}

function tooLarge(what: string): LedgerError {
  return new LedgerError("too_large", `${what} is one JSON document of over 256 MiB. Split it into JSON Lines.`);
}
