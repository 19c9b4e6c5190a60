// The bridge's word counts for nothing here: entries are proved against the link's key, and judged by the shared fold.
import { openHeader } from "../../../../../ledger/bundle/header.js";
import { InclusionChecker } from "../../../../../ledger/bundle/inclusion.js";
import { damagedLine } from "../../../../../ledger/bundle/lines.js";
import { portable } from "../../../../../ledger/proofs/portable.js";
import { contentHolds } from "../../../../../ledger/vault/digest.js";
import { type ActionAnswer, answerAction, failedReport, type Report } from "../../../../../ledger/verify/report.js";
import { fromBase64 } from "../../../../../proto/base64.js";
import { decodeEntry } from "../../../../../proto/entry.js";
import { hasCode } from "../../../../../proto/errors.js";
import type { ProvedAction, VaultReply } from "../../replies.js";
import type { OpenContent, Opened } from "../shared/content.js";
import { plural } from "../shared/format.js";
import { get, linkedKey } from "./bridge.js";

export interface Proved extends Pick<Report, "checked" | "findings" | "warnings"> {
  /** Absent if a proof did not hold. */
  readonly answer?: ActionAnswer;
}

export async function proveAction(actionId: string, agent: string | undefined, signal: AbortSignal): Promise<Proved> {
  try {
    const reply = await get<ProvedAction>(`/watch/actions/${encodeURIComponent(actionId)}`, signal);
    const { checkpoint } = openHeader(portable, reply.header, linkedKey() ?? []);
    const inclusion = new InclusionChecker(portable, checkpoint);
    const entries = reply.entries.map(({ index, entry, proof }, place) => {
      const bytes = fromBase64(entry) ?? new Uint8Array();
      inclusion.require(bytes, index, proof);
      const decoded = decodeEntry(bytes, index);
      if (decoded.event.actionId === actionId && index > (reply.entries[place - 1]?.index ?? -1)) return decoded;
      throw damagedLine(place + 1, "of the bridge's answer does not belong there");
    });
    const checked = [
      `the checkpoint of ${plural(checkpoint.size, "entry", "entries")} is signed by the log's key`,
      `${plural(entries.length, "entry is", "entries are")} proved against it, and the verdict follows from them`,
    ];
    const warnings =
      reply.notesLeftOut > 0 ? [`${plural(reply.notesLeftOut, "note")} in the middle are left out.`] : [];
    return { answer: answerAction(actionId, entries, agent), checked, warnings, findings: [] };
  } catch (error) {
    return failedReport(error);
  }
}

const unopened = {
  forbidden: {
    tone: "quiet",
    problem: 'This link reads only the log. "ledger watch --with-content" reads the vault too.',
  },
  locked: { tone: "warn", problem: 'The vault is locked. Run "ledger vault unlock", then open this again.' },
  erased: { tone: "quiet", problem: "This was erased, as the log records. Every proof still holds." },
  missing: { tone: "bad", problem: "This is missing from the vault, and the log has no erasure of it." },
  tampered: { tone: "bad", problem: "This does not match its digest in the log, so it is not shown." },
} satisfies Record<string, Opened>;

export const openContent: OpenContent = async (index, place, content) => {
  const reply = await get<VaultReply>(`/watch/content/${index}/${place}`).catch((error: unknown) =>
    hasCode(error, "lease_forbidden") ? { state: "forbidden" as const } : Promise.reject(error),
  );
  if (reply.state !== "present") return unopened[reply.state];
  const [salt, bytes] = [reply.salt, reply.data].map(fromBase64);
  return salt && bytes && contentHolds(portable, content, salt, bytes) ? { bytes } : unopened.tampered;
};
