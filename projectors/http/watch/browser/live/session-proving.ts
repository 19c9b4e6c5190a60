// A session is told in the browser, from entries that it proved. A refresh fetches only those that are new.
import { damagedLine } from "../../../../../ledger/bundle/lines.js";
import { judgeProved } from "../../../../../ledger/bundle/proved-session.js";
import { detailsPartOf } from "../../../../../ledger/details/format.js";
import type { OpenPart } from "../../../../../ledger/details/steps.js";
import { tellStory } from "../../../../../ledger/details/story.js";
import type { Finding } from "../../../../../ledger/lifecycle/verdict.js";
import { failedReport } from "../../../../../ledger/verify/report.js";
import type { Entry } from "../../../../../proto/entry.js";
import { entriesAtOnce, type ProvedEntries, type SessionIndexes } from "../../replies.js";
import { type Told, toldWith } from "../shared/told.js";
import { get } from "./bridge.js";
import { checkedPart, provedEntries } from "./proving.js";

export interface ProvedSession {
  /** Absent if a proof did not hold, or the log has no such session. */
  readonly told?: Told | undefined;
  readonly findings: readonly Finding[];
  readonly known: ReadonlyMap<number, { readonly entry: Entry; readonly part: ReturnType<OpenPart> | undefined }>;
}

export async function proveSession(id: string, signal: AbortSignal, earlier?: ProvedSession): Promise<ProvedSession> {
  const { sessionId, indexes } = await get<SessionIndexes>(`/watch/sessions/${encodeURIComponent(id)}`, signal);
  const known = new Map(earlier?.known);
  // Content can reach the vault a moment after its entry reached the log.
  const wanted = indexes.filter((index) => !known.has(index) || known.get(index)?.part?.state === "missing");
  if (earlier?.told && wanted.length === 0 && known.size === indexes.length) return earlier;
  try {
    for (let start = 0; start < wanted.length; start += entriesAtOnce) {
      const some = wanted.slice(start, start + entriesAtOnce);
      const reply = await get<ProvedEntries>(`/watch/entries?at=${some.join(",")}`, signal);
      const { entries } = provedEntries(reply, ({ index }, place) => index === some[place]);
      if (entries.length < some.length) throw damagedLine(entries.length + 1, "of the bridge's answer is missing");
      for (const [place, entry] of entries.entries()) {
        const content = detailsPartOf(entry.event);
        known.set(entry.index, { entry, part: content && checkedPart(content, reply.entries[place]?.details) });
      }
    }
  } catch (error) {
    return { findings: failedReport(error).findings, known: new Map() };
  }
  // The order is the log's, whatever the bridge's list says.
  const entries = [...new Set(indexes)]
    .sort((left, right) => left - right)
    .flatMap((index) => known.get(index)?.entry ?? []);
  const session = judgeProved(sessionId, entries);
  const story = tellStory(sessionId, session, ({ index }) => known.get(index)?.part ?? { state: "undisclosed" });
  return {
    told: session.entries.length > 0 ? toldWith({ story, session, isWhole: true }) : undefined,
    findings: [],
    known,
  };
}
