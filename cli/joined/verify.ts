// `verify` on a home with no log. The server sends the entries, and they are proved and judged here.

import type { Home } from "../../infra/home.js";
import { ServerReader } from "../../ingest/edge/remote/reading.js";
import type { EntriesRequest } from "../../ingest/team-protocol.js";
import { judgeProved } from "../../ledger/bundle/proved-session.js";
import { describeCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { type ActionReport, noAction } from "../../ledger/verify/action.js";
import type { JudgedSession } from "../../ledger/verify/judge-session.js";
import { answerAction, failedReport, type Report } from "../../ledger/verify/report.js";
import { answerSession, noSession, type SessionReport } from "../../ledger/verify/session.js";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import { settle } from "./settle.js";

type Proved = Awaited<ReturnType<ServerReader["entries"]>>;

export async function verifyAction(home: Home, action: string, agent?: string): Promise<ActionReport> {
  const report = await verifying(home, { action }, ({ entries }) => {
    const own = entries.filter(({ event }) => event.actionId === action);
    return answerAction(action, own, agent);
  });
  return { ...noAction(action, agent), ...report };
}

export async function verifySession(home: Home, session: string): Promise<SessionReport> {
  const report = await verifying(home, { session }, ({ sessionId = session, entries }) =>
    answerSession(sessionId, judgeProved(sessionId, entries)),
  );
  return { ...noSession(session), ...report };
}

/** For a summary, which must not wait long for a server that is away. */
export async function provedSession(home: Home, session: string): Promise<JudgedSession> {
  await settle(home);
  return judgeProved(session, (await new ServerReader(home).entries({ session }, 3000)).entries);
}

async function verifying<Answer extends Omit<Report, "checkpoint" | "checked" | "warnings">>(
  home: Home,
  asked: EntriesRequest,
  answer: (proved: Proved) => Answer,
): Promise<Report | (Report & Answer)> {
  await settle(home);
  try {
    const reader = new ServerReader(home);
    const proved = await reader.entries(asked);
    const checkpoint = describeCheckpoint(proved.checkpoint);
    const checked = [
      `the checkpoint of ${checkpoint.size} entries is signed by the key that this machine pinned, or its successor`,
      "it extends the newest checkpoint that this machine has seen",
      "each entry used is proved against that checkpoint",
    ];
    const sight = reader.readsAll ? "" : "This machine sees only its own person's entries. ";
    const warnings = [`${sight}That none is left out is the server's word.`];
    return { ...answer(proved), checkpoint, checked, warnings };
  } catch (error) {
    return failedReport(hasCode(error, "history_conflict") ? new LedgerError("rollback", messageOf(error)) : error);
  }
}
