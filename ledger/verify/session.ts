import type { Home } from "../../infra/home.js";
import { sessionPseudonym } from "../digests.js";
import type { Evidence } from "../evidence.js";
import { actionsOf, firstOf } from "../lifecycle/action.js";
import { countVerdicts, finding, judgementOf, type Verdict } from "../lifecycle/verdict.js";
import { verifying } from "./action.js";
import type { ActionSummary, Report } from "./report.js";

export interface SessionReport extends Report {
  readonly sessionId: string;
  readonly counts: Record<Verdict, number>;
  readonly actions: readonly ActionSummary[];
}

/** Judges every action of a session, and takes the worst. */
export function verifySession(home: Home, id: string): SessionReport {
  const report = verifying(home, (evidence) => {
    const sessionId = resolveSession(evidence, id);
    const agentsById = new Map<string, Set<string>>();
    let found = false;
    for (const { agent, event } of evidence.find.session(sessionId)) {
      found = true;
      if (event.actionId)
        agentsById.set(event.actionId, (agentsById.get(event.actionId) ?? new Set<string>()).add(agent));
    }
    const actions: ActionSummary[] = [];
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
        findings.push(...action.findings.map((one) => ({ ...one, detail: `${actionId}: ${one.detail}` })));
      }
    }
    return { ...judgementOf(findings), sessionId, counts: countVerdicts(actions), actions };
  });
  return { sessionId: id, counts: countVerdicts([]), actions: [], ...report };
}

/** The id that the log knows a session by: its pseudonym, or the id as given if a producer logged that. */
export function resolveSession({ checkpoint, find }: Evidence, id: string): string {
  const pseudonym = sessionPseudonym(checkpoint.origin, id);
  return find.session(pseudonym).next().done && !find.session(id).next().done ? id : pseudonym;
}
