import { fromBase64Into } from "../../proto/base64.js";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { Line } from "../../proto/lines.js";
import { finding, judgementOf } from "../lifecycle/verdict.js";
import { describeCheckpoint } from "../proofs/checkpoint.js";
import { newestKey, parseChain } from "../proofs/key-chain.js";
import type { Primitives } from "../proofs/primitives.js";
import { failedReport, type Report } from "../verify/report.js";
import { describeWitnessed, parseWitnessKey, requireCosignature, type Witnessed } from "../witness/cosignature.js";
import { type BundleAnswer, BundleContents } from "./contents.js";
import { Disclosures, type OnContent } from "./disclosure.js";
import { type Header, openHeader } from "./header.js";
import { InclusionChecker } from "./inclusion.js";
import { type BundleLine, damagedLine, newerBundle, parseBundleLine, type Row } from "./lines.js";
import {
  AnswerDigest,
  describeQuestion,
  openStatement,
  type Question,
  type Statement,
  versionFor,
} from "./statement.js";

export type BundleReport = Report &
  Partial<BundleAnswer> & {
    /** What the bundle answers, and when that was signed. Absent unless its statement holds. */
    readonly question?: Question;
    readonly answer?: Statement["answer"];
    readonly issuedAt?: string;
    readonly key?: string;
    readonly witnesses?: readonly Witnessed[];
    /** Of the vault content that the entries refer to, how many parts the bundle holds. */
    readonly content?: Disclosures["counts"];
    /** The answer was computed again from a copy of the log. */
    readonly replayed?: boolean;
  };

export interface BundleOptions {
  /** The keys of witnesses that must have cosigned. */
  readonly witnesses?: readonly string[];
  /** Called once the header holds, before any entry. */
  readonly onHeader?: ((header: Header) => unknown) | undefined;
  /** Called with each entry, once it is proved. */
  readonly onEntry?: ((index: number, entry: Entry) => unknown) | undefined;
  /** Called with each part of content, once it has matched its digest. */
  readonly onContent?: OnContent | undefined;
  /** Called with each row of a query's answer. Nothing vouches for it until the report has a `question`. */
  readonly onRow?: ((row: Row) => unknown) | undefined;
}

export const signedOnly =
  'This is the key holder\'s signed word. With a copy of the log, "ledger verify --replay" computes the answer again.';

export const gapsUnjudged =
  'Tool calls that a hook never saw (coverage_gap) are not judged: this bundle does not say which hooks were installed. Ask its sender for the output of "ledger verify --session", which judges them.';

export const commitUnchecked =
  'The files and their ids were not compared with a repository. Run "ledger verify --commit REV --bundle FILE" in a clone.';

const commitTraced = "That no other recorded change is behind these files is the key holder's signed word.";

/** What a bundle's verdict does not cover, by the question that it answers. */
const blindSpots: Partial<Record<Question["type"], readonly string[]>> = {
  sql: [signedOnly],
  absence: [signedOnly],
  sample: [signedOnly],
  session: [gapsUnjudged],
  commit: [commitUnchecked, commitTraced],
};

/**
 * Verifies a bundle as it streams past. It does no I/O, so it runs in a browser too. Each trusted text is a key, or
 * a chain as `keys show --all` prints it.
 */
export async function verifyBundleLines(
  crypto: Primitives,
  lines: AsyncIterable<Line>,
  trustedKeys: readonly string[],
  { witnesses: witnessKeys = [], ...listeners }: BundleOptions = {},
): Promise<BundleReport> {
  const required = witnessKeys.map((key) => parseWitnessKey(crypto, key));
  let body: Body | undefined;
  try {
    const trusted = trustedKeys.flatMap((text) => [...parseChain(crypto, text)]);
    for await (const text of lines) {
      if (!body && !bundleMarks.test(text.text ?? "")) return notABundle("the file is not a bundle");
      const line = parseBundleLine(text);
      if (body) body.add(line, text.number);
      else if (line.type === "header") body = new Body(crypto, openHeader(crypto, line, trusted), listeners);
      else throw damagedLine(text.number, "comes before the header");
    }
    if (!body) return notABundle("the file is empty, or holds no bundle");
    const { checkpoint, chain } = body.header;
    const { question, answer, issuedAt } = body.finish();
    const remedy = "It was out of reach, or it refused because it knows another history. Ask for a new export";
    const witnesses = required.map((witness) => requireCosignature(crypto, checkpoint.note, witness, remedy));
    const signer =
      chain.length > 1 ? "the key that you trust, or one that it handed the log to" : "the key that you trust";
    const content = body.disclosures.counts;
    const checked = [
      `the checkpoint of ${checkpoint.size} entries is signed by ${signer}`,
      ...witnesses.map(describeWitnessed),
      ...claimsOf(question, answer.count),
      ...(content.disclosed > 0
        ? [`the content matches its digests in the log (${content.disclosed} of ${content.referenced} parts disclosed)`]
        : []),
    ];
    return {
      ...body.contents.answer(question),
      checkpoint: describeCheckpoint(checkpoint),
      checked,
      warnings: "withCoverage" in question ? [] : (blindSpots[question.type] ?? []),
      question,
      answer,
      issuedAt,
      key: newestKey(chain).text,
      witnesses,
      content,
    };
  } catch (error) {
    return failedReport(error, body && describeCheckpoint(body.header.checkpoint));
  }
}

/** Even a damaged line of a bundle has one of these. A first line with none is from another kind of file. */
const bundleMarks = /evidence-ledger-bundle|"proof" *: *\[|^\{"type":"(header|row|content|statement)"/;

export function notABundle(problem: string): BundleReport {
  const detail = `${problem}. Ask for one that "ledger export" wrote with --format bundle or html.`;
  const judgement = judgementOf([finding("not_a_bundle", "fail_closed", detail)]);
  return { ...judgement, checkpoint: { size: 0 }, checked: [], warnings: [] };
}

/** In Node, an entry in a Buffer is quicker to allocate and to decode than one in a plain array. */
const entryBuffer: (length: number) => Uint8Array =
  globalThis.Buffer?.allocUnsafe ?? ((length) => new Uint8Array(length));

/** Checks the lines that follow the header. */
class Body {
  readonly header: Header;
  readonly contents: BundleContents;
  readonly disclosures: Disclosures;
  readonly #listeners: BundleOptions;
  readonly #crypto: Primitives;
  readonly #inclusion: InclusionChecker;
  readonly #entries: AnswerDigest;
  readonly #rows: AnswerDigest;
  #lastIndex = -1;
  #statement: Statement | undefined;

  constructor(crypto: Primitives, header: Header, listeners: BundleOptions) {
    this.disclosures = new Disclosures(crypto, (entry, content, bytes) => {
      this.contents.addContent(content, bytes);
      listeners.onContent?.(entry, content, bytes);
    });
    this.contents = new BundleContents(header.version);
    this.#listeners = listeners;
    this.header = header;
    this.#crypto = crypto;
    this.#inclusion = new InclusionChecker(crypto, header.checkpoint);
    this.#entries = new AnswerDigest(crypto);
    this.#rows = new AnswerDigest(crypto);
    listeners.onHeader?.(header);
  }

  add(line: BundleLine, number: number): void {
    if (this.#statement) throw damagedLine(number, "follows the statement");
    if (line.type === "header") throw damagedLine(number, "is a second header");
    if (line.type === "statement") {
      this.disclosures.next();
      this.#statement = openStatement(this.#crypto, line.note, this.header);
    } else if (line.type === "row") {
      this.#rows.addRow(line.row);
      this.#listeners.onRow?.(line.row);
    } else if (line.type === "content") {
      this.disclosures.add(line, number);
    } else {
      if (line.index <= this.#lastIndex) throw damagedLine(number, "is out of order");
      const bytes = fromBase64Into(line.entry, entryBuffer) ?? new Uint8Array();
      this.#entries.add(line.index, this.#inclusion.require(bytes, line.index, line.proof));
      const entry = decodeEntry(bytes, line.index);
      this.contents.add(entry);
      this.disclosures.next(entry);
      this.#listeners.onEntry?.(line.index, entry);
      this.#lastIndex = line.index;
    }
  }

  /** The statement, once the lines are shown to be its answer. */
  finish(): Statement {
    if (!this.#statement) {
      throw new LedgerError(
        "entries_omitted",
        "the bundle ends before its statement. It was cut short; ask for a new copy.",
      );
    }
    const { question, answer: stated } = this.#statement;
    // A later release may give a question that is known here a wider meaning, under a higher version.
    if (versionFor(question) < this.header.version) throw newerBundle(this.header.version);
    if (versionFor(question) > this.header.version)
      throw new LedgerError(
        "tampered",
        "the header's version is not that of the statement's question. It was changed.",
      );
    const isSql = question.type === "sql";
    const [{ answer: held }, { answer: stray }] = isSql ? [this.#rows, this.#entries] : [this.#entries, this.#rows];
    if (stray.count > 0 || (question.type === "absence" && stated.count > 0))
      throw new LedgerError("tampered", "the bundle holds lines that its statement does not allow.");
    if (held.count === stated.count && held.digest === stated.digest) return this.#statement;
    const [one, many] = isSql ? ["row", "rows"] : ["entry", "entries"];
    throw new LedgerError(
      isSql && held.count >= stated.count ? "tampered" : "entries_omitted",
      held.count === stated.count
        ? `the bundle's ${many} are not those that its statement lists. Ask for a new copy.`
        : `the bundle holds ${held.count} ${held.count === 1 ? one : many} where its statement lists ${stated.count}. Ask for a new copy.`,
    );
  }
}

function claimsOf(question: Question, count: number): string[] {
  const auditor = "the auditor key, which the log's first entry names, states";
  if (question.type === "absence") return [`${auditor} that no entry has the action id ${question.actionId}`];
  if (question.type === "sql")
    return [`${auditor} that these rows (${count}) are the query's answer there, with DuckDB ${question.duckdb}`];
  return [
    `each of the ${count} entries is proved against that checkpoint`,
    `${auditor} that they are ${describeQuestion(question)}`,
  ];
}
