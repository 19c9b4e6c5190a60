// Replaying computes a statement's answer again. The statement's own root authenticates the copy of the log,
// and no index is consulted, so nothing else that the key holder made is trusted.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent } from "../../infra/files.js";
import { locateHome } from "../../infra/home.js";
import { toBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { IndexReader } from "../index/reader.js";
import { native } from "../keys/native.js";
import { Log } from "../log/log.js";
import { openLog, type SignedLog } from "../log/open.js";
import { peekCheckpoint } from "../proofs/checkpoint.js";
import { selectEntries } from "./select.js";
import { AnswerDigest, type Question, type Statement } from "./statement.js";

/** A checkpoint, as a statement names it. */
export type Tree = Pick<Statement, "origin" | "size" | "root">;

/** Opens a home, or a copy of its log/ folder, at a tree that it must hold. */
export function openCopy(path: string, { origin, size, root }: Tree): Pick<SignedLog, "log" | "checkpoint"> {
  const isHome = existsSync(join(path, "keys"));
  const { log, checkpoint } = isHome ? openLog(locateHome(path)) : openFolder(path);
  if (checkpoint.origin !== origin)
    throw new LedgerError("not_found", `${path} holds another log than ${origin}. Give --replay a copy of that log.`);
  if (log.size < size) {
    const cause = `${path} holds ${log.size} entries, and the bundle's checkpoint ${size}`;
    throw isHome
      ? new LedgerError("rollback", `${cause}. It is an older copy of the home.`)
      : new LedgerError("not_found", `${cause}. Take a newer copy.`);
  }
  const held = log.rootAt(size);
  if (toBase64(held) === root) return { log, checkpoint: { ...checkpoint, size, root: held } };
  throw new LedgerError(
    "tampered",
    `the first ${size} entries in ${path} are not the bundle's. One is a rewritten history.`,
  );
}

/** Throws unless the log answers the question with exactly the stated entries. `held` says which the bundle has. */
export function replayEntries(
  path: string,
  tree: Tree,
  { question, answer }: Pick<Statement, "answer"> & { question: Question },
  held: ReadonlySet<number>,
): void {
  const { log } = openCopy(path, tree);
  const find = new IndexReader("", undefined, log, tree.size);
  const digest = new AnswerDigest(native);
  const omitted: number[] = [];
  for (const index of selectEntries({ log, find }, question, tree.size)) {
    digest.add(index, log.node(0, index));
    if (!held.has(index) && omitted.length < 8) omitted.push(index);
  }
  if (digest.answer.digest === answer.digest) return;
  const counts = `the log answers with ${digest.answer.count} entries, and the signed statement with ${answer.count}`;
  const proof = "The statement is false. Keep the bundle: it is the proof";
  throw omitted.length > 0
    ? new LedgerError("entries_omitted", `${counts}, leaving out entry ${omitted.join(", ")}. ${proof}.`)
    : new LedgerError("tampered", `${counts}. ${proof}.`);
}

function openFolder(path: string): Pick<SignedLog, "log" | "checkpoint"> {
  for (const folder of [path, join(path, "log")]) {
    const note = readIfPresent(join(folder, "checkpoint"))?.toString();
    const checkpoint = note === undefined ? undefined : peekCheckpoint(note);
    if (checkpoint) return { log: new Log(folder, checkpoint), checkpoint };
  }
  throw new LedgerError("not_found", `${path} holds no log. Give --replay a home, or a copy of its log/ folder.`);
}
