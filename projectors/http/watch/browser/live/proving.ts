// The bridge's word counts for nothing here: entries are proved against the link's key, and judged by the shared fold.
import { openHeader } from "../../../../../ledger/bundle/header.js";
import { InclusionChecker } from "../../../../../ledger/bundle/inclusion.js";
import { damagedLine, type EntryLine, type HeaderLine } from "../../../../../ledger/bundle/lines.js";
import { isDetailRole } from "../../../../../ledger/details/format.js";
import type { OpenPart } from "../../../../../ledger/details/steps.js";
import { portable } from "../../../../../ledger/proofs/portable.js";
import { type Content, contentHolds } from "../../../../../ledger/vault/digest.js";
import { type ActionAnswer, answerAction, failedReport, type Report } from "../../../../../ledger/verify/report.js";
import { fromBase64 } from "../../../../../proto/base64.js";
import { decodeEntry, type Entry } from "../../../../../proto/entry.js";
import { type Heartbeat, type ProvedAction, scopeToRead, type VaultReply } from "../../replies.js";
import type { ContentSource, Opened } from "../shared/content.js";
import { plural } from "../shared/format.js";
import { get, linkedKey } from "./bridge.js";

export interface Proved extends Pick<Report, "checked" | "findings" | "warnings"> {
  /** Absent if a proof did not hold. */
  readonly answer?: ActionAnswer;
}

/** Throws unless each entry is in the log that the link's key signs, comes in order, and `belongs`. */
export function provedEntries(
  reply: { header: HeaderLine; entries: readonly EntryLine[] },
  belongs: (entry: Entry, place: number) => boolean,
): { entries: Entry[]; size: number } {
  const { checkpoint } = openHeader(portable, reply.header, linkedKey() ?? []);
  const inclusion = new InclusionChecker(portable, checkpoint);
  const entries = reply.entries.map(({ index, entry, proof }, place) => {
    const bytes = fromBase64(entry) ?? new Uint8Array();
    inclusion.require(bytes, index, proof);
    const decoded = decodeEntry(bytes, index);
    if (belongs(decoded, place) && index > (reply.entries[place - 1]?.index ?? -1)) return decoded;
    throw damagedLine(place + 1, "of the bridge's answer does not belong there");
  });
  return { entries, size: checkpoint.size };
}

export async function proveAction(actionId: string, agent: string | undefined, signal: AbortSignal): Promise<Proved> {
  try {
    const reply = await get<ProvedAction>(`/watch/actions/${encodeURIComponent(actionId)}`, signal);
    const { entries, size } = provedEntries(reply, ({ event }) => event.actionId === actionId);
    const checked = [
      `the checkpoint of ${plural(size, "entry", "entries")} is signed by the log's key`,
      `${plural(entries.length, "entry is", "entries are")} proved against it, and the verdict follows from them`,
    ];
    const warnings =
      reply.notesLeftOut > 0 ? [`${plural(reply.notesLeftOut, "note")} in the middle are left out.`] : [];
    return { answer: answerAction(actionId, entries, agent), checked, warnings, findings: [] };
  } catch (error) {
    return failedReport(error);
  }
}

/** What the bridge gave for a part, once it is held against the digest in a proved entry. */
export function checkedPart(content: Content, reply: VaultReply | undefined): ReturnType<OpenPart> {
  if (reply?.state !== "present") return { state: reply?.state ?? "undisclosed" };
  const [salt, bytes] = [reply.salt, reply.data].map(fromBase64);
  return salt && bytes && contentHolds(portable, content, salt, bytes)
    ? { state: "present", bytes }
    : { state: "tampered" };
}

export const lockedNotice =
  'The vault is locked, so no details or content can be read. Run "ledger vault unlock" on the ledger\'s own machine.';

const unopened = {
  locked: { tone: "warn", problem: lockedNotice },
  erased: { tone: "quiet", problem: "This was erased, as the log records. Every proof still holds." },
  missing: { tone: "bad", problem: "This is missing from the vault, and the log has no erasure of it." },
  tampered: { tone: "bad", problem: "This does not match its digest in the log, so it is not shown." },
} satisfies Record<string, Opened>;

export function bridgeVault({ scopes, vault }: Heartbeat): ContentSource {
  const mayRead = (role: string | undefined): boolean => scopes.includes(scopeToRead(role));
  return {
    version: vault,
    mayRead,
    async open({ index, place, content }) {
      const reply = mayRead(content.role) ? await get<VaultReply>(`/watch/content/${index}/${place}`) : undefined;
      const part = checkedPart(content, reply);
      if (part.state === "present") return part;
      if (part.state !== "undisclosed" && part.state !== "unreadable") return unopened[part.state];
      const reach = scopes.includes("details:read") ? "the log and its details" : "the log";
      const flag = isDetailRole(content.role) ? "--with-details" : "--with-content";
      return { tone: "quiet", problem: `This link reads only ${reach}. "ledger watch ${flag}" reads this too.` };
    },
  };
}
