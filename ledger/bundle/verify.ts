import { fromBase64 } from "../../proto/base64.js";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { Line } from "../../proto/lines.js";
import { auditorIn } from "../keys/genesis.js";
import { type Checkpoint, describeCheckpoint, openCheckpoint } from "../proofs/checkpoint.js";
import { parseVerifier, type Verifier } from "../proofs/note.js";
import type { Primitives } from "../proofs/primitives.js";
import { requireInclusion } from "../proofs/tlog-proof.js";
import { failedReport, type Report } from "../verify/report.js";
import { type BundleAnswer, BundleContents } from "./contents.js";
import { damagedLine, type HeaderLine, parseBundleLine } from "./lines.js";
import { AnswerDigest, describeQuestion, openStatement, type Question, type Statement } from "./statement.js";

export type BundleReport = Report &
  Partial<BundleAnswer> & {
    /** What the bundle answers, and when that was signed. Absent unless its statement holds. */
    readonly question?: Question;
    readonly issuedAt?: string;
    readonly key?: string;
  };

/** Verifies a bundle as it streams past. It does no I/O, so it runs in a browser too. */
export async function verifyBundleLines(
  crypto: Primitives,
  lines: AsyncIterable<Line>,
  trustedKeys: readonly string[],
): Promise<BundleReport> {
  let header: Header | undefined;
  let statement: Statement | undefined;
  let lastIndex = -1;
  const digest = new AnswerDigest(crypto);
  const contents = new BundleContents();
  try {
    const trusted = trustedKeys.map((key) => parseVerifier(crypto, key));
    for await (const text of lines) {
      const line = parseBundleLine(text);
      if (statement) throw damagedLine(text.number, "follows the statement");
      if (line.type === "header") {
        if (header) throw damagedLine(text.number, "is a second header");
        header = openHeader(crypto, line, trusted);
      } else if (!header) {
        throw damagedLine(text.number, "comes before the header");
      } else if (line.type === "statement") {
        statement = openStatement(crypto, line.note, header.auditor, header.checkpoint);
      } else {
        if (line.index <= lastIndex) throw damagedLine(text.number, "is out of order");
        const { entry, leaf } = provedEntry(crypto, line.entry, line, header.checkpoint);
        digest.add(line.index, leaf);
        contents.add(entry);
        lastIndex = line.index;
      }
    }
    if (!header) throw new LedgerError("tampered", 'the file is empty. It is not a bundle from "ledger export".');
    if (!statement)
      throw new LedgerError(
        "entries_omitted",
        "the bundle ends before its statement. It was cut short; ask for a new copy.",
      );
    const [held, stated] = [digest.answer, statement.answer];
    if (held.count !== stated.count || held.digest !== stated.digest) {
      throw new LedgerError(
        "entries_omitted",
        `the statement lists ${stated.count} entries, and the bundle's ${held.count} are not those.`,
      );
    }
    const { question, issuedAt } = statement;
    const checked = [
      `the checkpoint of ${header.checkpoint.size} entries is signed by the key that you trust`,
      `each of the ${held.count} entries is proved against that checkpoint`,
      `the auditor key, which the log's first entry names, states that they are ${describeQuestion(question)}`,
    ];
    const checkpoint = describeCheckpoint(header.checkpoint);
    return {
      ...contents.answer(question),
      checkpoint,
      checked,
      warnings: [],
      question,
      issuedAt,
      key: header.verifier.text,
    };
  } catch (error) {
    return failedReport(error, header && describeCheckpoint(header.checkpoint));
  }
}

interface Header {
  readonly verifier: Verifier;
  readonly checkpoint: Checkpoint;
  readonly auditor: Verifier;
}

function openHeader(crypto: Primitives, line: HeaderLine, trusted: readonly Verifier[]): Header {
  const verifier = trusted.find((key) => key.text === line.key);
  if (!verifier) {
    const claim = `the bundle claims the key ${parseVerifier(crypto, line.key).text}`;
    const remedy = 'Confirm it with the log\'s owner, who can run "ledger keys show", then pass it with --key';
    throw new LedgerError(
      "untrusted_key",
      `${claim}, which is not one that you gave or that this home knows. ${remedy}.`,
    );
  }
  const checkpoint = openCheckpoint(crypto, line.checkpoint, verifier);
  const [first] = line.keys;
  if (!first) throw new LedgerError("tampered", "the header lacks the log's first entry, which names the auditor key.");
  return {
    verifier,
    checkpoint,
    auditor: auditorIn(crypto, provedEntry(crypto, first.record, first, checkpoint).entry),
  };
}

function provedEntry(
  crypto: Primitives,
  base64: string,
  { index, proof }: { index: number; proof: readonly string[] },
  checkpoint: Checkpoint,
): { entry: Entry; leaf: Uint8Array } {
  const bytes = fromBase64(base64) ?? new Uint8Array();
  const leaf = requireInclusion(crypto, bytes, index, proof, checkpoint);
  return { entry: decodeEntry(bytes, index), leaf };
}
