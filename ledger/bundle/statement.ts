// A statement says: at this checkpoint, this question has exactly this answer. Inclusion proofs cannot
// show that nothing was left out; a key holder who signs a false statement has signed the proof of it.
import { toBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import type { Checkpoint } from "../proofs/checkpoint.js";
import type { Signer, Verifier } from "../proofs/note.js";
import { concat, type Primitives } from "../proofs/primitives.js";
import { openText, signText } from "../proofs/signed-text.js";

/** Which entries a bundle holds. Times are ISO 8601, from `since` up to but not including `until`. */
export type Question =
  | { readonly type: "action"; readonly actionId: string; readonly agent?: string | undefined }
  | { readonly type: "session"; readonly sessionId: string }
  | {
      readonly type: "range";
      readonly agent?: string | undefined;
      readonly since?: string | undefined;
      readonly until?: string | undefined;
    }
  | { readonly type: "capability_receipt"; readonly index: number }
  | { readonly type: "all" };

export interface Statement {
  readonly origin: string;
  readonly size: number;
  readonly root: string;
  readonly question: Question;
  readonly answer: { readonly count: number; readonly digest: string };
  readonly issuedAt: string;
}

/** A running digest of an answer's entries: SHA-256 of the digest so far, the index in 8 bytes, and the leaf hash. */
export class AnswerDigest {
  readonly #crypto: Primitives;
  #digest: Uint8Array = new Uint8Array(32);
  #count = 0;

  constructor(crypto: Primitives) {
    this.#crypto = crypto;
  }

  add(index: number, leaf: Uint8Array): void {
    const link = concat(this.#digest, new Uint8Array(8), leaf);
    new DataView(link.buffer).setBigUint64(32, BigInt(index));
    this.#digest = this.#crypto.sha256(link);
    this.#count += 1;
  }

  get answer(): Statement["answer"] {
    return { count: this.#count, digest: toBase64(this.#digest) };
  }
}

export function signStatement(
  checkpoint: Checkpoint,
  claim: Pick<Statement, "question" | "answer" | "issuedAt">,
  auditor: Signer,
): string {
  return signText(
    "statement",
    { origin: checkpoint.origin, size: checkpoint.size, root: toBase64(checkpoint.root), ...claim },
    auditor,
  );
}

/** Reads a statement that the auditor signed about this very checkpoint. */
export function openStatement(
  crypto: Primitives,
  signed: string,
  auditor: Verifier,
  checkpoint: Checkpoint,
): Statement {
  const body = openText(crypto, "statement", signed, auditor);
  if (!isStatement(body))
    throw new LedgerError(
      "format_unsupported",
      "the statement answers an unknown kind of question. Upgrade evidence-ledger.",
    );
  if (body.origin === checkpoint.origin && body.size === checkpoint.size && body.root === toBase64(checkpoint.root))
    return body;
  throw new LedgerError("tampered", "the statement is about another checkpoint than the bundle's.");
}

export function describeQuestion(question: Question): string {
  switch (question.type) {
    case "action":
      return `every entry of the action ${question.actionId}${question.agent ? ` of ${question.agent}` : ""}`;
    case "session":
      return `every action of the session ${question.sessionId}`;
    case "range": {
      const { agent, since, until } = question;
      return ["every action", agent && `of ${agent}`, since && `from ${since}`, until && `before ${until}`]
        .filter(Boolean)
        .join(" ");
    }
    case "capability_receipt":
      return `the capability receipt in entry ${question.index}`;
    case "all":
      return "every entry of the log";
  }
}

const questionTypes: readonly unknown[] = [
  "action",
  "session",
  "range",
  "capability_receipt",
  "all",
] satisfies Question["type"][];

function isStatement(body: unknown): body is Statement {
  return (
    isObject(body) && isObject(body.answer) && isObject(body.question) && questionTypes.includes(body.question.type)
  );
}
