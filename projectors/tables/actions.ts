import { type Action, durationMillisOf, firstOf } from "../../ledger/lifecycle/action.js";
import { timeMicrosOf } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { actionTable } from "./table.js";

export const actions = actionTable({
  name: "actions",
  columns: {
    action_id: "VARCHAR",
    parent_action_id: "VARCHAR",
    call_id: "VARCHAR",
    agent: "VARCHAR",
    session_id: "VARCHAR",
    kind: "VARCHAR",
    name: "VARCHAR",
    state: "VARCHAR",
    verdict: "VARCHAR",
    reasons: "VARCHAR[]",
    trust: "VARCHAR",
    requested_at: "TIMESTAMP",
    duration_ms: "DOUBLE",
    recorded_at: "TIMESTAMP",
    cause: "VARCHAR",
    action_class: "VARCHAR",
    commands: "VARCHAR[]",
    project: "VARCHAR",
    subagent: "VARCHAR",
    person_asked: "BOOLEAN",
    machine_id: "VARCHAR",
    person_id: "VARCHAR",
  },
  rowOfAction: (action) => ({
    action_id: action.actionId,
    parent_action_id: firstOf(action, (event) => event.parentActionId),
    call_id: firstOf(action, (event) => event.callId),
    agent: action.agent,
    session_id: firstOf(action, (event) => event.sessionId),
    kind: (action.request ?? action.first).event.kind,
    name: firstOf(action, (event) => event.name),
    state: action.state,
    verdict: action.verdict,
    reasons: action.reasons,
    trust: action.trust,
    requested_at: action.request && timeMicrosOf(action.request),
    duration_ms: durationMillisOf(action),
    recorded_at: action.first.recordedAtMicros,
    cause: action.outcome?.event.cause,
    action_class: toolThatRan(action)?.actionClass,
    commands: toolThatRan(action)?.commands,
    project: firstOf(action, (event) => event.project),
    subagent: firstOf(action, (event) => event.tool?.subagent),
    person_asked: firstOf(action, (event) => event.tool?.personAsked) ?? false,
    machine_id: action.first.machine,
    person_id: action.first.person,
  }),
});

/** An outcome describes the tool again when its input was rewritten after the request. */
function toolThatRan({ entries }: Action): Event["tool"] {
  return entries.findLast(({ event }) => event.tool?.actionClass)?.event.tool;
}
