import { LedgerError } from "../../proto/errors.js";
import type { Evidence } from "../evidence.js";
import type { Keyring } from "../keys/keyring.js";
import { rotationsIn } from "../keys/logged-keys.js";
import { native } from "../keys/native.js";
import {
  type BundleLine,
  bundleFormat,
  type EntryLine,
  type HeaderLine,
  type Row,
  type StatementLine,
} from "./lines.js";
import { base64, InclusionProver } from "./prover.js";
import { selectEntries } from "./select.js";
import { AnswerDigest, type Question, type Statement, signStatement, versionFor } from "./statement.js";

/** The lines of the bundle that answers a question with entries. */
export function* bundleLines(
  evidence: Evidence,
  question: Question,
  keyring: Keyring,
  now: Date,
): Generator<BundleLine> {
  const { log, checkpoint } = evidence;
  yield headerLine(evidence, versionFor(question));
  const digest = new AnswerDigest(native);
  const prover = new InclusionProver(log.node, checkpoint.size);
  for (const index of selectEntries(evidence, question, checkpoint.size)) {
    digest.add(index, log.node(0, index));
    yield { index, entry: base64(log.leaf(index)), proof: prover.prove(index) };
  }
  yield statementLine(evidence, { question, answer: digest.answer, issuedAt: now.toISOString() }, keyring);
}

/** The lines of the bundle that answers a query with rows. */
export function* rowBundleLines(
  evidence: Evidence,
  { question, rows }: { question: Question; rows: Iterable<Row> },
  keyring: Keyring,
  now: Date,
): Generator<BundleLine> {
  yield headerLine(evidence);
  const digest = new AnswerDigest(native);
  for (const row of rows) {
    digest.addRow(row);
    yield { type: "row", row };
  }
  yield statementLine(evidence, { question, answer: digest.answer, issuedAt: now.toISOString() }, keyring);
}

export function entryLine(evidence: Evidence, index: number): EntryLine {
  return { index, entry: base64(evidence.log.leaf(index)), proof: proofOf(evidence, index) };
}

export function headerLine(evidence: Evidence, version = 1): HeaderLine {
  const { log, checkpoint, verifier, find } = evidence;
  const indexes = [0, ...rotationsIn(find).map(({ index }) => index)].filter((index) => index < checkpoint.size);
  return {
    type: "header",
    format: bundleFormat,
    version,
    checkpoint: checkpoint.note,
    key: verifier.text,
    keys: indexes.map((index) => ({ index, record: base64(log.leaf(index)), proof: proofOf(evidence, index) })),
  };
}

function statementLine(
  { checkpoint, verifier, chain }: Evidence,
  claim: Pick<Statement, "question" | "answer" | "issuedAt">,
  { auditor, log }: Keyring,
): StatementLine {
  if (verifier.text === chain[0].verifier.text)
    return { type: "statement", note: signStatement(checkpoint, claim, auditor) };
  if (verifier.text === log.verifier.text)
    return { type: "statement", note: signStatement(checkpoint, claim, auditor, log) };
  throw new LedgerError("rotation_pending", 'the key is being rotated. Run "ledger up", then this command again.');
}

function proofOf({ log, checkpoint }: Evidence, index: number): string[] {
  return log.inclusionProof(index, checkpoint.size).map(base64);
}
