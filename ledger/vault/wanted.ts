// Turns what a person asks to erase into what the vault must search for.
import type { Home } from "../../infra/home.js";
import { sessionEntries } from "../coverage/client-sessions.js";
import { type Evidence, readRecords } from "../evidence.js";
import { type Approval, approvalFold } from "../state/approvals.js";
import { resolveSession } from "../verify/session.js";
import type { Wanted } from "./erase.js";
import { folderOf } from "./pack.js";

export function wantedOfAction(home: Home, evidence: Evidence, actionId: string): Wanted {
  const events = evidence.find.action(actionId).map(({ event }) => event);
  if (events.length === 0) return { actionId };
  return {
    actionId,
    digests: new Set(events.flatMap(({ content = [] }) => content.flatMap(({ digest }) => digest ?? []))),
    folders: [...new Set(events.map(({ sessionId }) => folderOf(home, { actionId, sessionId })))],
  };
}

/** An approval's preview is stored under the approval's id, and goes with the calls that it shows. */
export function wantedPreviews(home: Home, evidence: Evidence, erased: readonly Wanted[]): Wanted[] {
  const isErased = ({ request, usedBy }: Approval): boolean =>
    erased.some((one) =>
      "sessionId" in one
        ? one.sessionId === request.sessionId
        : "actionId" in one && [request.actionId, usedBy].includes(one.actionId),
    );
  const approvals = [...readRecords(evidence, approvalFold).values()];
  return approvals.filter(isErased).map(({ request }) => wantedOfAction(home, evidence, request.id));
}

/** A user sees a wrapped run and its client's session as one session, so either id selects both. */
export function wantedOfSession(evidence: Evidence, id: string): { sessionId: string }[] {
  const { find } = evidence;
  const sessionId = resolveSession(evidence, id);
  const [sessions, processes] = [new Set([sessionId]), new Set<string>()];
  for (const { event, channel } of sessionEntries(find, sessionId)) {
    sessions.add(event.sessionId ?? sessionId);
    if (channel === "gateway" && event.parentActionId) processes.add(event.parentActionId);
  }
  for (const { event, channel } of [...processes].flatMap((actionId) => find.action(actionId)))
    if (channel === "wrapper") sessions.add(event.sessionId ?? sessionId);
  return [...sessions].map((one) => ({ sessionId: one }));
}
