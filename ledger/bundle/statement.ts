// A statement says: at this checkpoint, this question has exactly this answer. It is needed because inclusion proofs
// cannot show that nothing was left out. If it is false, anyone with a copy of the log can show that by replaying it.
import { toBase64 } from "../../proto/base64.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { parseTimeMicros } from "../../proto/time.js";
import { type CommitQuestion, commitQuestionFields, describeSpan } from "../commits/question.js";
import type { Checkpoint } from "../proofs/checkpoint.js";
import { newestKey } from "../proofs/key-chain.js";
import { openNote, type Signer } from "../proofs/note.js";
import { type Primitives, utf8 } from "../proofs/primitives.js";
import { openText, signText } from "../proofs/signed-text.js";
import type { Header } from "./header.js";
import type { Row } from "./lines.js";

/** Which entries a bundle holds. Times are ISO 8601, from `since` up to but not including `until`. */
export type Question =
  | { readonly type: "action"; readonly actionId: string; readonly agent?: string | undefined }
  | { readonly type: "actions"; readonly actionIds: readonly string[]; readonly agent?: string | undefined }
  /** `withCoverage` adds the records of its hooks, and gives the bundle the verdict of `verify --session`. */
  | { readonly type: "session"; readonly sessionId: string; readonly withCoverage?: true | undefined }
  /** An alert's notes and acknowledgements, and the actions that its notes cite. */
  | { readonly type: "alert"; readonly alertId: string }
  | ({ readonly type: "range" } & Range)
  /** `count` of the range's actions, drawn by the root at `size`. */
  | ({ readonly type: "sample"; readonly count: number; readonly size: number } & Range)
  /** Its answer is no entries at all. */
  | { readonly type: "absence"; readonly actionId: string }
  | CommitQuestion
  | SqlQuestion
  | { readonly type: "capability_receipt"; readonly index: number }
  | { readonly type: "all" };

/** The oldest format of bundle that can ask a question. It is the one to write, since auditors keep old verifiers. */
export function versionFor(question: Question): number {
  if (question.type === "commit" || question.type === "alert") return 2;
  return question.type === "actions" || (question.type === "session" && question.withCoverage) ? 2 : 1;
}

export interface Range {
  readonly agent?: string | undefined;
  readonly since?: string | undefined;
  readonly until?: string | undefined;
}

/** Its answer is rows rather than entries. */
export interface SqlQuestion {
  readonly type: "sql";
  readonly query: string;
  readonly columns: readonly string[];
  readonly duckdb: string;
  readonly schema: string;
}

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
  readonly #link = new Uint8Array(32 + 8 + 32);
  readonly #index = new DataView(this.#link.buffer, 32, 8);

  constructor(crypto: Primitives) {
    this.#crypto = crypto;
  }

  add(index: number, leaf: Uint8Array): void {
    this.#link.set(this.#digest);
    this.#index.setBigUint64(0, BigInt(index));
    this.#link.set(leaf, 32 + 8);
    this.#digest = this.#crypto.sha256(this.#link);
    this.#count += 1;
  }

  /** A row is added like an entry, with its place as the index and the SHA-256 of its canonical JSON as the hash. */
  addRow(row: Row): void {
    this.add(this.#count, this.#crypto.sha256(utf8(canonicalJson(row))));
  }

  get answer(): Statement["answer"] {
    return { count: this.#count, digest: toBase64(this.#digest) };
  }
}

export function signStatement(
  checkpoint: Checkpoint,
  claim: Pick<Statement, "question" | "answer" | "issuedAt">,
  ...signers: readonly Signer[]
): string {
  return signText(
    "statement",
    { origin: checkpoint.origin, size: checkpoint.size, root: toBase64(checkpoint.root), ...claim },
    ...signers,
  );
}

/**
 * Reads a statement that the auditor signed about this very checkpoint. After a rotation the log's new key must
 * have signed it too, because whoever stole the old key had the auditor's beside it.
 */
export function openStatement(crypto: Primitives, signed: string, { checkpoint, chain, auditor }: Header): Statement {
  if (chain.length > 1) openNote(crypto, signed, newestKey(chain), "the statement");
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
    case "actions":
      return `every entry of the actions ${question.actionIds.join(", ")}${question.agent ? ` of ${question.agent}` : ""}`;
    case "session":
      return `every action of the session ${question.sessionId}${question.withCoverage ? ", with the records of its hooks" : ""}`;
    case "alert":
      return `the alert ${question.alertId}, with the actions that it cites`;
    case "range":
      return `every action${describeRange(question)}`;
    case "sample":
      return `a sample of up to ${question.count} of the actions${describeRange(question)}, drawn at ${question.size} entries`;
    case "absence":
      return `the absence of the action ${question.actionId}`;
    case "commit":
      return `the evidence behind ${describeSpan(question)}`;
    case "sql":
      return `the answer to ${JSON.stringify(question.query)}`;
    case "capability_receipt":
      return `the capability receipt in entry ${question.index}`;
    case "all":
      return "every entry of the log";
  }
}

function describeRange({ agent, since, until }: Range): string {
  return [agent && ` of ${agent}`, since && ` from ${since}`, until && ` before ${until}`].filter(Boolean).join("");
}

type Check = (value: unknown) => boolean;
const isText: Check = (value) => typeof value === "string";
const isCount: Check = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value);
const isTime: Check = (value) => typeof value === "string" && parseTimeMicros(value) !== undefined;
const range = { agent: optional(isText), since: optional(isTime), until: optional(isTime) };

/** A dishonest signer could give a field the wrong type, so that the question shown differs from the one replayed. */
const questionFields: Readonly<Record<string, Record<string, Check>>> = {
  action: { actionId: isText, agent: optional(isText) },
  actions: { actionIds: (value: unknown) => Array.isArray(value) && value.every(isText), agent: optional(isText) },
  session: { sessionId: isText, withCoverage: optional((value) => value === true) },
  alert: { alertId: isText },
  range,
  sample: { count: isCount, size: isCount, ...range },
  absence: { actionId: isText },
  commit: commitQuestionFields,
  sql: { query: isText, columns: Array.isArray, duckdb: isText, schema: isText },
  capability_receipt: { index: isCount },
  all: {},
} satisfies Record<Question["type"], object>;

function isStatement(body: unknown): body is Statement {
  if (!isObject(body) || !isObject(body.answer) || !isObject(body.question)) return false;
  const { question } = body;
  const fields = Object.hasOwn(questionFields, String(question.type)) && questionFields[String(question.type)];
  return (
    fields !== false &&
    fields !== undefined &&
    isText(question.type) &&
    question.agent !== "" &&
    Number(question.size ?? 0) <= Number(body.size) &&
    Object.entries(fields).every(([name, check]) => check(question[name]))
  );
}
