// Claude Code and Codex name sessions of their own. The gateway notes each in the session of the run that it came under.
import type { Entry } from "../../proto/entry.js";
import type { IndexReader } from "../index/reader.js";

export const clientSessionCause = "client_session";

/** The entries of a session, and then of each session that its clients named, among the log's first `size`. */
export function* sessionEntries(
  find: IndexReader,
  sessionId: string,
  size = Number.POSITIVE_INFINITY,
): Generator<Entry> {
  const named = new Set<string>();
  for (const entry of find.session(sessionId)) {
    const { cause, name } = entry.event;
    if (entry.index < size && entry.channel === "gateway" && cause === clientSessionCause && name) named.add(name);
    yield entry;
  }
  for (const client of named) yield* find.session(client);
}
