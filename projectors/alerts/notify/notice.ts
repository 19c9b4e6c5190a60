// What an entry has to tell a destination, if anything. This is the body of a webhook, so a field is added and never changed.
import type { Home } from "../../../infra/home.js";
import { alertIn, isAcknowledgement, isAtLeast, type Severity } from "../../../ledger/alerts/alert.js";
import { citedSteps } from "../../../ledger/alerts/cited.js";
import { derivedId } from "../../../ledger/digests.js";
import { type Evidence, openEvidence, readRecords } from "../../../ledger/evidence.js";
import { approvalRecord } from "../../../ledger/state/approvals.js";
import { teamFold } from "../../../ledger/state/machines.js";
import { parsedIn } from "../../../ledger/state/record.js";
import { nameIn } from "../../../ledger/team/names.js";
import { readTeamSettings } from "../../../ledger/team/server-files.js";
import { openVaultReader } from "../../../ledger/vault/reader.js";
import type { Entry } from "../../../proto/entry.js";
import { isoTime } from "../../../proto/time.js";
import type { Destination } from "./destinations.js";

interface About {
  readonly id: string;
  readonly agent: string;
  readonly sessionId: string | null;
  readonly machineId: string | null;
  readonly personId: string | null;
  readonly actionIds: readonly string[];
  /** Opens it in Watch. */
  readonly url: string;
  readonly details?: NoticeDetails | undefined;
}

/** Each is null where it was not kept, or the vault is locked. */
export interface NoticeDetails {
  readonly person: string | null;
  readonly machine: string | null;
  readonly cwd: string | null;
  readonly steps: readonly { readonly summary: string; readonly command: string | null }[];
}

type Body =
  | { readonly type: "alert"; readonly alert: About & { rule: string; severity: Severity; explanation: string } }
  | {
      readonly type: "approval";
      readonly approval: About & { tool: string; commands: readonly string[]; quorum: number; answerBy: string };
    }
  | { readonly type: "test" };

/** `id` is the same at every attempt, so a receiver can drop repeats. */
export type Notice = Body & { readonly id: string; readonly timestamp: string };

export interface NoticeSources {
  readonly home: Home;
  readonly bridgeUrl: string;
}

export async function noticeOf(
  entry: Entry,
  to: Destination,
  { home, bridgeUrl }: NoticeSources,
): Promise<Notice | undefined> {
  const note = alertIn(entry);
  const record = parsedIn(entry, "approval", approvalRecord);
  const request = record?.change === "requested" && record.request.expiresAt > Date.now() ? record.request : undefined;
  if (note ? !isAtLeast(note.severity, to.minSeverity) : !request) return undefined;

  const evidence = openEvidence(home);
  const head = {
    id: derivedId("msg", evidence.checkpoint.origin, entry.index),
    timestamp: isoTime(entry.recordedAtMicros),
  };
  const about = async (view: string, own: Pick<About, "id" | "agent" | "sessionId" | "actionIds">): Promise<About> => ({
    ...own,
    machineId: entry.machine ?? null,
    personId: entry.person ?? null,
    url: `${readTeamSettings(home)?.url ?? bridgeUrl}/#/${view}?id=${encodeURIComponent(own.id)}`,
    details: to.withDetails ? await detailsOf(home, evidence, entry, own) : undefined,
  });
  if (note) {
    if (wasTold(evidence, entry, note.id, note.severity)) return undefined;
    const own = { ...note, agent: entry.agent, sessionId: entry.event.sessionId ?? null };
    return { ...head, type: "alert", alert: { ...note, ...(await about("alerts", own)) } };
  }
  if (!request) return undefined;
  const { id, agent, actionId, sessionId = null, tool, commands, quorum, expiresAt, waitUntil = expiresAt } = request;
  const own = await about("approvals", { id, agent, sessionId, actionIds: [actionId] });
  return {
    ...head,
    type: "approval",
    approval: { ...own, tool, commands, quorum, answerBy: isoTime(waitUntil * 1000) },
  };
}

/** A repeat is news only if someone has acknowledged the alert since, or if it is worse. */
function wasTold({ find }: Evidence, { index }: Entry, id: string, severity: Severity): boolean {
  const earlier = find.action(id).filter((entry) => entry.index < index);
  const open = earlier.slice(earlier.findLastIndex(isAcknowledgement) + 1);
  return open.flatMap((entry) => alertIn(entry) ?? []).some((note) => isAtLeast(note.severity, severity));
}

async function detailsOf(
  home: Home,
  evidence: Evidence,
  { machine, person }: Entry,
  about: Pick<About, "agent" | "actionIds">,
): Promise<NoticeDetails> {
  const vault = await openVaultReader(home, evidence);
  const { people, machines } = readRecords(evidence, teamFold);
  const cited = citedSteps(evidence.find, { ...about, machineId: machine ?? null }, (entry, part) =>
    vault.read(entry, part),
  );
  return {
    person: nameIn(vault, people.get(person ?? ""))?.name ?? null,
    machine: nameIn(vault, machines.get(machine ?? "")?.joined)?.name ?? null,
    cwd: cited.at(-1)?.details?.cwd ?? null,
    steps: cited.map(({ summary, details }) => ({ summary, command: details?.command ?? null })),
  };
}
