// A receipt travels as one JSON document that people can read, with the bundle that proves it inside.
import { canonicalJson } from "../../proto/canonical-json.js";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { parseStrictJson } from "../../proto/json.js";
import type { Line } from "../../proto/lines.js";
import { type BundleLine, maxBundleLineBytes } from "../bundle/lines.js";
import { linesInPage, pageOpening } from "../bundle/page.js";
import { type BundleReport, notABundle, verifyBundleLines } from "../bundle/verify.js";
import type { Primitives } from "../proofs/primitives.js";
import { failedReport } from "../verify/report.js";
import { type LoggedReceipt, receiptFormat } from "./receipt.js";

export interface ReceiptDocument extends LoggedReceipt {
  readonly bundle: readonly BundleLine[];
}

/** `verifyBundleLines`, for a file that may instead be an exported page or a receipt's document. */
export async function verifyBundleOrReceipt(
  crypto: Primitives,
  source: AsyncIterable<Line>,
  ...trust: Trust
): Promise<BundleReport> {
  const rest = source[Symbol.asyncIterator]();
  const first = await rest.next();
  const unread = [Promise.resolve(first)];
  const next = (): Promise<IteratorResult<Line>> => unread.pop() ?? rest.next();
  const lines = { [Symbol.asyncIterator]: () => ({ next, return: rest.return?.bind(rest) }) };
  const opening = first.done ? "" : (first.value.text ?? "").trim();
  if (opening === pageOpening) {
    const report = await verifyBundleLines(crypto, linesInPage(lines), ...trust);
    return { ...report, warnings: [...report.warnings, bundleOnly] };
  }
  if (opening !== "{" && !opening.includes(`"${receiptFormat}"`)) return verifyBundleLines(crypto, lines, ...trust);

  const text = await textOf(lines);
  if (!text.includes(receiptFormat)) return notABundle("the file is not a bundle or a capability receipt");
  const { bundle, ...shown } = documentIn(text);
  if (!Array.isArray(bundle)) return altered("the file is not a whole capability receipt. Ask for a new copy.");
  const report = await verifyBundleLines(crypto, linesOf(bundle), ...trust);
  if (report.verdict === "fail_closed" || canonicalJson(shown) === canonicalJson(report.receipt ?? null)) return report;
  return altered("what the receipt says differs from what was signed. Ask for a new copy.", report);
}

const bundleOnly = "This is about the bundle inside the page. What the page itself shows was not checked.";

type Trust = Parameters<typeof verifyBundleLines> extends [unknown, unknown, ...infer Rest] ? Rest : never;

/** Joins the lines, and stops at a size that no real receipt reaches. */
async function textOf(lines: AsyncIterable<Line>): Promise<string> {
  let text = "";
  for await (const line of lines) {
    text += `${line.text}\n`;
    if (text.length > maxBundleLineBytes) return text;
  }
  return text;
}

function documentIn(text: string): Record<string, unknown> {
  if (text.length > maxBundleLineBytes) return {};
  try {
    const document = parseStrictJson(text);
    return isObject(document) ? document : {};
  } catch {
    return {};
  }
}

async function* linesOf(bundle: readonly unknown[]): AsyncGenerator<Line> {
  for (const [place, line] of bundle.entries()) yield { number: place + 1, text: JSON.stringify(line) };
}

function altered(problem: string, report?: BundleReport): BundleReport {
  return failedReport(new LedgerError("tampered", problem), report?.checkpoint);
}
