// What a reader needs in order to judge a session as `verify --session` does.
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { clientSessionIn, sessionEntries } from "../coverage/client-sessions.js";
import { toolRequestsIn } from "../coverage/coverage.js";
import { type Evidence, readRecords } from "../evidence.js";
import { hookInstallFold, installIdIn, installsAt } from "../state/installs.js";
import type { JudgedSession } from "../verify/judge-session.js";
import { bearingOn } from "../verify/report.js";
import { readSession } from "../verify/session.js";

type Source = Pick<Evidence, "find">;

/** The indexes, in order, of a session's whole actions, its notes, and the installs of the hooks that it should have had. */
export function selectSession(source: Source, sessionId: string): number[] {
  const session = readSession(source, sessionId);
  const entries = [
    ...session.entries.filter(({ event }) => event.phase === "note"),
    ...session.actions.flatMap(({ actionId, agent }) => bearingOn(source.find.action(actionId), agent)),
    ...installRecords(source, session),
  ];
  return [...new Set(entries.map(({ index }) => index))].sort((left, right) => left - right);
}

/**
 * Whether a bundle of version 1 would tell a session otherwise than the ledger does. It judges no gaps, knows only the
 * client sessions that the gateway named, and takes those whole even where they were resumed under another run.
 */
export function needsCoverage(source: Source, sessionId: string): boolean {
  const { calls, entries } = readSession(source, sessionId);
  const routed = new Set(entries.map((entry) => entry.channel === "gateway" && clientSessionIn(entry)));
  return (
    calls.some(({ gap }) => gap) ||
    entries.map(clientSessionIn).some((client) => client && !routed.has(client)) ||
    [...sessionEntries(source.find, sessionId)].length > entries.length
  );
}

/** Other installs say nothing about this session, and would tell its reader of other people's projects. */
function installRecords(source: Source, { entries }: JudgedSession): Entry[] {
  const replies = entries.filter((entry) => toolRequestsIn(entry).length > 0);
  if (replies.length === 0) return [];
  const installs = readRecords(source, hookInstallFold);
  const agents = [...new Set(entries.map(({ agent }) => agent))];
  const ids = new Set(
    replies.flatMap((reply) =>
      agents
        .flatMap((agent) => installsAt(installs, agent, timeMicrosOf(reply), reply.machine))
        .flatMap(({ id, provider }) => (provider === reply.event.adapter ? id : [])),
    ),
  );
  return source.find.records(["hook_install"]).filter((entry) => ids.has(installIdIn(entry) ?? ""));
}
