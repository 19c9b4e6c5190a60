// A coding agent names sessions of its own. Under a wrapper they are part of the run's session, and the gateway or a
// hook says so in a note there. A conversation that is resumed under another run belongs to each run in turn.
import type { Entry } from "../../proto/entry.js";
import type { IndexReader } from "../index/reader.js";

/** The cause of a note in a run's session. Its name is the client's session. */
export const clientSessionCause = "client_session";
/** The cause of the note that a hook logs beside that one, in the client's session. Its name is the run's session. */
export const runSessionCause = "run_session";

/** The client's session that an entry makes part of its own, if it is such a note. */
export function clientSessionIn({ channel, event }: Entry): string | undefined {
  const isNote = event.cause === clientSessionCause && (channel === "gateway" || channel === "hook");
  return isNote && event.sessionId && event.name !== event.sessionId ? event.name : undefined;
}

/** The entries of a session, and then of each session that its clients named, among the log's first `size`. */
export function* sessionEntries(
  find: IndexReader,
  sessionId: string,
  size = Number.POSITIVE_INFINITY,
): Generator<Entry> {
  const named = new Set<string>();
  for (const entry of find.session(sessionId)) {
    const client = entry.index < size ? clientSessionIn(entry) : undefined;
    if (client) named.add(client);
    yield entry;
  }
  for (const client of named) yield* find.session(client);
}

/**
 * Selects a session's entries from entries in log order: its own, and those of its clients' sessions while they ran
 * under it.
 */
export function entriesOfSession(sessionId: string, entries: readonly Entry[]): Entry[] {
  const notes = entries.filter((entry) => entry.event.sessionId === sessionId && clientSessionIn(entry));
  const clients = new Set(notes.map(clientSessionIn));
  const processes = new Set(notes.map(({ event }) => event.parentActionId));
  /** The client's session that an entry is evidence about, and whether that was under this run then. */
  const signIn = (entry: Entry): [string | undefined, boolean] | undefined => {
    const { sessionId: own, cause, name, parentActionId, phase } = entry.event;
    if (own === sessionId) return [clientSessionIn(entry), true];
    if (entry.channel === "hook" && cause === runSessionCause) return [own, name === sessionId];
    const isCall = entry.channel === "gateway" && phase === "requested" && parentActionId !== undefined;
    return isCall ? [own, processes.has(parentActionId)] : undefined;
  };
  // What came before the first run goes with it.
  const isHeld = new Map(entries.toReversed().flatMap((entry) => [signIn(entry) ?? [undefined, false]]));
  return entries.filter((entry) => {
    const sign = signIn(entry);
    if (sign) isHeld.set(...sign);
    const own = entry.event.sessionId;
    return own === sessionId || (clients.has(own) && isHeld.get(own));
  });
}
