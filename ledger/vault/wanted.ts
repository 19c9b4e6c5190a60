// Turns what a person asks to erase into what the vault must search for.
import type { Home } from "../../infra/home.js";
import type { Evidence } from "../evidence.js";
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

/** A session, and those that share a process with it: a wrapped run and its client's session are one to a person. */
export function wantedOfSession(evidence: Evidence, id: string): { sessionId: string }[] {
  const sessionId = resolveSession(evidence, id);
  const processes = new Set<string>();
  for (const { event, channel } of evidence.find.session(sessionId))
    if (channel === "wrapper" && event.actionId) processes.add(event.actionId);
  const linked = [...processes].flatMap((actionId) => evidence.find.action(actionId));
  const ids = linked.flatMap(({ event, channel }) => (channel === "wrapper" && event.sessionId) || []);
  return [...new Set([sessionId, ...ids])].map((one) => ({ sessionId: one }));
}
