import { isConnection } from "../../ledger/coverage/sandboxed.js";
import { durationMillisOf } from "../../ledger/lifecycle/action.js";
import { timeMicrosOf } from "../../proto/entry.js";
import { actionTable } from "./table.js";

/** Each connection that a sandbox's proxy was asked for. Its host is a detail, and so is in `hosts`. */
export const connections = actionTable({
  name: "connections",
  columns: {
    action_id: "VARCHAR",
    parent_action_id: "VARCHAR",
    agent: "VARCHAR",
    session_id: "VARCHAR",
    port: "BIGINT",
    state: "VARCHAR",
    cause: "VARCHAR",
    bytes_sent: "BIGINT",
    bytes_received: "BIGINT",
    requested_at: "TIMESTAMP",
    duration_ms: "DOUBLE",
  },
  rowOfAction(action) {
    const { request, outcome } = action;
    if (!request || !isConnection(request)) return undefined;
    return {
      action_id: action.actionId,
      parent_action_id: request.event.parentActionId,
      agent: action.agent,
      session_id: request.event.sessionId,
      port: Number(/^port (\d{1,5})$/.exec(request.event.name ?? "")?.[1]) || undefined,
      state: action.state,
      cause: outcome?.event.cause,
      bytes_sent: outcome?.event.inputBytes,
      bytes_received: outcome?.event.outputBytes,
      requested_at: timeMicrosOf(request),
      duration_ms: durationMillisOf(action),
    };
  },
});
