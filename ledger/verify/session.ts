import type { Home } from "../../infra/home.js";
import type { Entry } from "../../proto/entry.js";
import { sessionEntries } from "../coverage/client-sessions.js";
import { type Coverage, type CoveredCall, coverageOf, toolRequestsIn } from "../coverage/coverage.js";
import { sessionPseudonym } from "../digests.js";
import { type Evidence, readRecords } from "../evidence.js";
import { type Action, actionsOf, firstOf } from "../lifecycle/action.js";
import { countVerdicts, type Finding, finding, judgementOf, type Verdict } from "../lifecycle/verdict.js";
import { hookInstallFold } from "../state/installs.js";
import { verifying } from "./action.js";
import type { ActionSummary, Report } from "./report.js";

export interface SessionReport extends Report {
  readonly sessionId: string;
  readonly counts: Record<Verdict, number>;
  readonly actions: readonly ActionSummary[];
  /** How many tool calls the cross-check put in each class. */
  readonly coverage: Record<Coverage, number>;
}

/** Judges every action of a session, and of those that its clients named, and takes the worst. */
export function verifySession(home: Home, id: string): SessionReport {
  const report = verifying(home, (evidence) => {
    const sessionId = resolveSession(evidence, id);
    const agentsById = new Map<string, Set<string>>();
    const replies: Entry[] = [];
    let found = false;
    for (const entry of sessionEntries(evidence.find, sessionId)) {
      const { agent, event } = entry;
      found = true;
      if (toolRequestsIn(entry).length > 0) replies.push(entry);
      if (event.actionId)
        agentsById.set(event.actionId, (agentsById.get(event.actionId) ?? new Set<string>()).add(agent));
    }
    const actions: ActionSummary[] = [];
    const judged: Action[] = [];
    const findings = found ? [] : [finding("action_not_found", "fail_closed", "the log has no entry of this session")];
    for (const [actionId, agents] of agentsById) {
      for (const action of actionsOf(evidence.find.action(actionId)).filter(({ agent }) => agents.has(agent))) {
        const { agent, state = null, verdict, reasons } = action;
        actions.push({
          actionId,
          agent,
          name: firstOf(action, (event) => event.name) ?? null,
          state,
          verdict,
          reasons,
        });
        judged.push(action);
        findings.push(...action.findings.map((one) => ({ ...one, detail: `${actionId}: ${one.detail}` })));
      }
    }
    const calls = coverageOf(judged, replies, readRecords(evidence, hookInstallFold));
    const judgement = judgementOf([...findings, ...calls.filter(({ gap }) => gap).map(gapFinding)]);
    return { ...judgement, sessionId, counts: countVerdicts(actions), actions, coverage: countCoverage(calls) };
  });
  return { sessionId: id, counts: countVerdicts([]), actions: [], coverage: countCoverage([]), ...report };
}

function gapFinding({ llmActionId, name = "a tool", callId }: CoveredCall): Finding {
  const detail = `${llmActionId}: the model asked for ${name} (${callId}), and the installed hook never saw that call`;
  return finding("coverage_gap", "partial", detail);
}

function countCoverage(calls: readonly CoveredCall[]): Record<Coverage, number> {
  const counts = { corroborated: 0, unobserved: 0, unrequested: 0, not_comparable: 0 };
  for (const { coverage } of calls) counts[coverage] += 1;
  return counts;
}

/** The id that the log knows a session by: its pseudonym, or the id as given if a producer logged that. */
export function resolveSession({ checkpoint, find }: Evidence, id: string): string {
  const pseudonym = sessionPseudonym(checkpoint.origin, id);
  return find.session(pseudonym).next().done && !find.session(id).next().done ? id : pseudonym;
}
