import { toolRequestsIn } from "../../ledger/coverage/coverage.js";
import { timeMicrosOf } from "../../proto/entry.js";
import { entryTable } from "./table.js";

/** Each tool call that a routed model asked for. `action_id` is the model call's. */
export const toolRequests = entryTable({
  name: "tool_requests",
  columns: {
    log_index: "BIGINT",
    ordinal: "BIGINT",
    event_id: "VARCHAR",
    agent: "VARCHAR",
    session_id: "VARCHAR",
    action_id: "VARCHAR",
    call_id: "VARCHAR",
    name: "VARCHAR",
    adapter: "VARCHAR",
    comparable: "BOOLEAN",
    time: "TIMESTAMP",
  },
  rowsOfEntry: (entry) =>
    toolRequestsIn(entry).map(({ callId, name, comparable }, ordinal) => ({
      log_index: entry.index,
      ordinal,
      event_id: entry.event.id,
      agent: entry.agent,
      session_id: entry.event.sessionId,
      action_id: entry.event.actionId,
      call_id: callId,
      name,
      adapter: entry.event.adapter,
      comparable,
      time: timeMicrosOf(entry),
    })),
});
