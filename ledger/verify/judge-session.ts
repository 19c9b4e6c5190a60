// What a session is: which actions it has, and its verdict. It is pure, so a browser gives the same answer.
import type { Entry } from "../../proto/entry.js";
import { entriesOfSession } from "../coverage/client-sessions.js";
import { type CoveredCall, coverageOf, toolRequestsIn } from "../coverage/coverage.js";
import { grouped } from "../grouped.js";
import { type Action, actionsOf } from "../lifecycle/action.js";
import { type Finding, finding, type Judgement, judgementOf } from "../lifecycle/verdict.js";
import type { HookInstalls } from "../state/installs.js";

export interface JudgedSession extends Judgement {
  /** Its own entries in log order, notes included. */
  readonly entries: readonly Entry[];
  readonly actions: readonly Action[];
  /** Its tool calls, cross-checked. */
  readonly calls: readonly CoveredCall[];
}

/**
 * Judges every action of a session, and of those that its clients named, and takes the worst. `bearing` holds, in log
 * order, the entries of those sessions and all that share an action id with them. It may hold others too.
 */
export function judgeSession(sessionId: string, bearing: readonly Entry[], installs: HookInstalls): JudgedSession {
  const entries = entriesOfSession(sessionId, bearing);
  const own = new Set(entries);
  const clients = new Set(entries.map(({ event }) => event.sessionId));
  const byId = grouped(bearing, ({ event }) => event.actionId ?? "");
  const actions = [...grouped(entries, ({ event }) => event.actionId ?? "")].flatMap(([actionId, logged]) =>
    actionsOf(actionId ? (byId.get(actionId) ?? []) : []).filter(
      ({ agent, first }) =>
        logged.some((entry) => entry.agent === agent) &&
        // An action that began under an earlier run of the same conversation stays with that run.
        (own.has(first) || !clients.has(first.event.sessionId)),
    ),
  );
  const replies = entries.filter((entry) => toolRequestsIn(entry).length > 0);
  const calls = coverageOf(actions, replies, installs);
  const findings = [
    ...(entries.length > 0 ? [] : [finding("action_not_found", "fail_closed", "the log has no entry of this session")]),
    ...actions.flatMap(({ actionId, findings }) =>
      findings.map((one) => ({ ...one, detail: `${actionId}: ${one.detail}` })),
    ),
    ...calls.filter(({ gap }) => gap).map(gapFinding),
  ];
  return { ...judgementOf(findings), entries, actions, calls };
}

function gapFinding({ llmActionId, actionId, name = "a tool", callId }: CoveredCall): Finding {
  const call = callId ? `${name} (${callId})` : name;
  const claim = llmActionId ? `${llmActionId}: the model asked for` : `${actionId}: the client's transcript has`;
  return finding("coverage_gap", "partial", `${claim} ${call}, and the installed hook never saw that call`);
}
