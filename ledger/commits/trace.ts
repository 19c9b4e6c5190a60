// Finds the recorded changes and the sessions behind a commit's files. It needs the log, the vault and the keys.
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { clientSessionIn, runSessionCause } from "../coverage/client-sessions.js";
import type { OpenPart } from "../details/steps.js";
import type { Evidence } from "../evidence.js";
import { grouped } from "../grouped.js";
import { redact } from "../vault/redact.js";
import { readSession } from "../verify/session.js";
import { changeCauses, decodeChange } from "./change.js";
import type { Ancestry } from "./clone.js";
import { lineages } from "./lineage.js";
import type { Recorded } from "./origin.js";
import { pathTag } from "./path-tag.js";
import type { CommitFile, CommitQuestion, Span } from "./question.js";
import { isObservation } from "./unobserved.js";

export interface Sources {
  readonly evidence: Pick<Evidence, "log" | "find" | "checkpoint">;
  readonly open: OpenPart;
  /** The digest key that an entry's producer had. */
  digestKeyOf(entry: Entry): Uint8Array;
}

export async function traceCommit(span: Span, ancestry: Ancestry, sources: Sources): Promise<CommitQuestion> {
  const { recorded, unreadable } = changesAt(span.files, sources);
  const behind = await lineages(recorded, ancestry);
  const files = span.files.map((file) => ({
    ...file,
    changes: (behind.get(file) ?? []).map(({ digest }) => digest),
    unreadable: unreadable.get(file),
  }));
  const notes = [...behind.values()].flat().map(({ note }) => note);
  return { type: "commit", ...span, files, sessionIds: sessionsOf(notes, sources.evidence) };
}

/** A note's name has a tag for each of its changes, so only the parts that may be of these paths are opened. */
function changesAt(files: readonly CommitFile[], { evidence, open, digestKeyOf }: Sources) {
  const recorded = new Map(files.map((file): [CommitFile, Recorded[]] => [file, []]));
  const unreadable = new Map<CommitFile, number>();
  const tagged = new Map<string, Map<string, CommitFile[]>>();
  const filesByTag = (note: Entry): Map<string, CommitFile[]> => {
    const producer = `${note.machine} ${note.agent}`;
    const known = tagged.get(producer);
    if (known) return known;
    const key = digestKeyOf(note);
    const byTag = grouped(files, ({ path }) => pathTag(key, path));
    tagged.set(producer, byTag);
    return byTag;
  };
  for (const note of observationsIn(evidence)) {
    const { name, content = [] } = note.event;
    for (const [place, tag] of (name?.split(" ") ?? []).entries()) {
      const part = content[place];
      for (const file of filesByTag(note).get(tag) ?? []) {
        const opened = part && open(note, part);
        if (opened?.state === "tampered")
          throw new LedgerError("tampered", `a change in the vault does not match its digest in entry ${note.index}.`);
        const change = opened?.state === "present" ? decodeChange(opened.bytes) : undefined;
        if (!change || !part?.digest) unreadable.set(file, (unreadable.get(file) ?? 0) + 1);
        else if (change.by === "call" && change.path === redact(file.path).toString())
          recorded.get(file)?.push({ change, note, digest: part.digest });
      }
    }
  }
  return { recorded, unreadable };
}

export function* observationsIn({ log, checkpoint }: Sources["evidence"]): Generator<Entry> {
  const mark = Buffer.from(changeCauses.observed);
  for (let index = 0; index < checkpoint.size; index += 1) {
    const { buffer, byteOffset, length } = log.leaf(index);
    const entry = Buffer.from(buffer, byteOffset, length).includes(mark) ? log.entry(index) : undefined;
    if (entry && isObservation(entry) && entry.event.sessionId) yield entry;
  }
}

/** A client's session under a wrapped run is known by the run's id, as it is everywhere else. */
function sessionsOf(notes: readonly Entry[], evidence: Sources["evidence"]): string[] {
  const inOrder = notes.toSorted((left, right) => left.index - right.index);
  const ids = [...grouped(inOrder, ({ event }) => event.sessionId ?? "")].flatMap(([client, own]) => {
    const runs = runsOf(client, evidence).map((id) => ({
      id,
      holds: new Set(readSession(evidence, id).entries.map(({ index }) => index)),
    }));
    return own.map(({ index }) => runs.find(({ holds }) => holds.has(index))?.id ?? client);
  });
  return [...new Set(ids)];
}

/** A hook names the run, and so does the process that a gateway's call is under. */
function runsOf(client: string, { find }: Sources["evidence"]): string[] {
  const entries = [...find.session(client)];
  const named = entries.flatMap(
    ({ channel, event }) => (channel === "hook" && event.cause === runSessionCause && event.name) || [],
  );
  const processes = new Set(
    entries.flatMap(({ channel, event }) => (channel === "gateway" && event.parentActionId) || []),
  );
  const routed = [...processes].flatMap((actionId) => find.action(actionId)[0]?.event.sessionId ?? []);
  return [...new Set([...named, ...routed])].filter((run) =>
    [...find.session(run)].some((entry) => clientSessionIn(entry) === client),
  );
}
