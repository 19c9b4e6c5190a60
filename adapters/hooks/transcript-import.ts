// Past transcripts, as the events that the client's hooks would have given.

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { loadConfig } from "../../infra/config.js";
import { readLines } from "../../infra/user-files.js";
import { candidateOf } from "../../ingest/admission.js";
import {
  type Fact,
  longestLine,
  parseLine,
  type TranscriptDialect,
  type TranscriptLine,
} from "../../ingest/edge/transcripts/facts.js";
import { type Known, recallKnown } from "../../ingest/edge/transcripts/known.js";
import { type Reduced, Reducer } from "../../ingest/edge/transcripts/reducer.js";
import type { ImportContext, ImportFormat, ImportItem } from "../../ingest/import/format.js";
import { recallIn } from "../../ingest/import/recall.js";
import { LedgerError } from "../../proto/errors.js";
import { refused } from "../../proto/receipt.js";
import { transcriptSources } from "./transcripts.js";

interface TranscriptFile {
  readonly path: string;
  /** Its place in the folder that was asked for. */
  readonly name: string;
  readonly bytes: number;
}

/** The transcripts under a folder, oldest first, so that a session is read before its forks. */
export function transcriptsIn(folder: string, { fileName = /\.jsonl(\.gz)?$/ }: TranscriptDialect): TranscriptFile[] {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => fileName.test(name));
  return names
    .sort()
    .map((name) => ({ name, path: join(folder, name), stats: statSync(join(folder, name), { throwIfNoEntry: false }) }))
    .sort((left, right) => (left.stats?.birthtimeMs ?? 0) - (right.stats?.birthtimeMs ?? 0))
    .map(({ name, path, stats }) => ({ name, path, bytes: stats?.size ?? 0 }));
}

/** One transcript, or a folder such as ~/.claude/projects. */
export function transcriptFormat(dialect: TranscriptDialect): ImportFormat {
  return {
    bytesIn: (path) =>
      statSync(path).isDirectory()
        ? transcriptsIn(path, dialect).reduce((sum, { bytes }) => sum + bytes, 0)
        : statSync(path).size,
    async *read(path, context) {
      const reducer = reducerOf(dialect, context);
      if (path === "-" || !statSync(path).isDirectory())
        yield* readFile(path, "", dialect, reducer, context.onProgress);
      else {
        let done = 0;
        for (const file of transcriptsIn(path, dialect)) {
          try {
            yield* readFile(file.path, `${file.name} `, dialect, reducer, (bytes) => context.onProgress(done + bytes));
          } catch (error) {
            if (LedgerError.of(error).code !== "file_unreadable") throw error;
            yield { where: file.name, candidate: refused(error) };
          }
          done += file.bytes;
        }
      }
      yield* itemsOf(reducer.settle(), "its totals", reducer);
    },
  };
}

function reducerOf(dialect: TranscriptDialect, context: ImportContext): Reducer {
  const { home, vault } = context;
  const recall = recallIn(home);
  const sessions = new LRUCache<string, Known>({ max: 256, memoMethod: (sessionId) => recallKnown(sessionId, recall) });
  return new Reducer({
    ...context,
    dialect,
    keeping: vault && { vault, price: transcriptSources(loadConfig(home)).price },
    isHooked: false,
    known: (sessionId) => sessions.memo(sessionId),
  });
}

async function* readFile(
  path: string,
  prefix: string,
  dialect: TranscriptDialect,
  reducer: Reducer,
  onProgress: ImportContext["onProgress"],
): AsyncGenerator<ImportItem> {
  const parser = dialect.parser(path);
  const itemsFor = (facts: readonly Fact[], where: string): ImportItem[] =>
    facts.flatMap((fact) =>
      fact.type === "nameless_call"
        ? { where, candidate: refused(new LedgerError("event_invalid", "this tool call has no name. Check the file.")) }
        : itemsOf(reducer.take(fact), where, reducer),
    );
  let where = prefix;
  for await (const { number, text } of linesOf(path, dialect, onProgress)) {
    where = `${prefix}line ${number}`;
    const line = parseLine(text);
    if (line) for (const item of itemsFor(parser.read(line), where)) yield item;
    else {
      const error = new LedgerError("json_invalid", "this line is not JSON, or is cut short. Check the file.");
      yield { where, candidate: refused(error) };
    }
  }
  yield* itemsFor(parser.flush(true), where);
  yield* itemsOf(reducer.abandon(), where, reducer);
}

export function linesOf(
  path: string,
  dialect: TranscriptDialect,
  onProgress?: ImportContext["onProgress"],
): AsyncIterable<TranscriptLine> {
  return dialect.lines?.(path) ?? readLines(path, longestLine, onProgress);
}

function itemsOf(events: readonly Reduced[], where: string, reducer: Reducer): ImportItem[] {
  return events.map((event) => ({
    where,
    candidate: event === "known" ? event : candidateOf(() => reducer.encode(event)),
  }));
}
