import { entryTable } from "./table.js";

/** One row for each answer of a gate. The four `step_` lists run in parallel, with one item for each step. */
export const decisions = entryTable({
  name: "decisions",
  columns: {
    log_index: "BIGINT",
    agent: "VARCHAR",
    session_id: "VARCHAR",
    action_id: "VARCHAR",
    name: "VARCHAR",
    ruling: "VARCHAR",
    reasons: "VARCHAR[]",
    step_names: "VARCHAR[]",
    step_classes: "VARCHAR[]",
    step_rulings: "VARCHAR[]",
    step_reasons: "VARCHAR[]",
    policy_digest: "VARCHAR",
    reply_digest: "VARCHAR",
    approval_id: "VARCHAR",
    trust: "VARCHAR",
    late: "BOOLEAN",
    recorded_at: "TIMESTAMP",
  },
  rowsOfEntry({ index, agent, trust, late, recordedAtMicros, event: { sessionId, actionId, name, decision } }) {
    if (!decision) return [];
    const { ruling, reasons = [], steps = [], policyDigest, replyDigest, approvalId } = decision;
    return [
      {
        log_index: index,
        agent,
        session_id: sessionId,
        action_id: actionId,
        name,
        ruling,
        reasons,
        step_names: steps.map((step) => step.name ?? ""),
        step_classes: steps.map((step) => step.actionClass ?? ""),
        step_rulings: steps.map((step) => step.ruling ?? ""),
        step_reasons: steps.map((step) => step.reason ?? ""),
        policy_digest: policyDigest,
        reply_digest: replyDigest,
        approval_id: approvalId,
        trust,
        late,
        recorded_at: recordedAtMicros,
      },
    ];
  },
});
