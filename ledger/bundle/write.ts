import type { Evidence } from "../evidence.js";
import { native } from "../keys/native.js";
import type { Signer } from "../proofs/note.js";
import { type BundleLine, bundleFormat, bundleVersion } from "./lines.js";
import { selectEntries } from "./select.js";
import { AnswerDigest, type Question, signStatement } from "./statement.js";

/** The lines of the bundle that answers a question. */
export function* bundleLines(
  evidence: Evidence,
  question: Question,
  auditor: Signer,
  now: Date,
): Generator<BundleLine> {
  const { log, checkpoint, verifier } = evidence;
  const proofOf = (index: number): string[] => log.inclusionProof(index, checkpoint.size).map(base64);
  const keys = [{ index: 0, record: base64(log.leaf(0)), proof: proofOf(0) }];
  yield {
    type: "header",
    format: bundleFormat,
    version: bundleVersion,
    checkpoint: checkpoint.note,
    key: verifier.text,
    keys,
  };

  const digest = new AnswerDigest(native);
  for (const index of selectEntries(evidence, question, checkpoint.size)) {
    digest.add(index, log.node(0, index));
    yield { index, entry: base64(log.leaf(index)), proof: proofOf(index) };
  }
  yield {
    type: "statement",
    note: signStatement(checkpoint, { question, answer: digest.answer, issuedAt: now.toISOString() }, auditor),
  };
}

function base64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");
}
