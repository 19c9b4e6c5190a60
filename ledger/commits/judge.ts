// Judges a commit from the entries that answer its question. The server, a bundle's reader and a browser all use this.
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { judgeProved } from "../bundle/proved-session.js";
import type { OpenPart } from "../details/steps.js";
import { type Judgement, judgementOf } from "../lifecycle/verdict.js";
import type { JudgedSession } from "../verify/judge-session.js";
import { changeRole, decodeChange } from "./change.js";
import { type ProvedFile, proveFile, type Recorded } from "./origin.js";
import type { CommitQuestion } from "./question.js";
import { isObservation } from "./unobserved.js";

export interface JudgedCommit extends Judgement {
  readonly files: readonly ProvedFile[];
  readonly sessions: ReadonlyMap<string, JudgedSession>;
}

/** Its verdict is the worst of its sessions'. It throws unless every change that the question lists can be read. */
export function judgeCommit(question: CommitQuestion, entries: readonly Entry[], open: OpenPart): JudgedCommit {
  const sessions = new Map(question.sessionIds.map((id) => [id, judgeProved(id, entries)]));
  const notes = [...sessions.values()].flatMap((session) => session.entries.filter(isObservation));
  const parts = new Map(
    notes.flatMap((note) => (note.event.content ?? []).map((part) => [part.digest, { note, part }])),
  );
  const read = (digest: string): Recorded => {
    const { note, part } = parts.get(digest) ?? {};
    const opened = note && part?.role === changeRole ? open(note, part) : undefined;
    const change = opened?.state === "present" ? decodeChange(opened.bytes) : undefined;
    if (note && change) return { change, note, digest };
    throw new LedgerError("entries_omitted", "a change that the statement lists is not there. Ask for a new export.");
  };
  const files = question.files.map((file) => proveFile(file, file.changes.map(read)));
  return { ...judgementOf([...sessions.values()].flatMap(({ findings }) => findings)), files, sessions };
}
