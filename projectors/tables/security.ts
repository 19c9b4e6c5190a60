import { entryTable } from "./table.js";

/** Canaries, drills and other security notes. A cause such as "canary_leaked:hex" is a type and a detail. */
export const securityEvents = entryTable({
  name: "security_events",
  columns: {
    log_index: "BIGINT",
    agent: "VARCHAR",
    session_id: "VARCHAR",
    action_id: "VARCHAR",
    type: "VARCHAR",
    detail: "VARCHAR",
    name: "VARCHAR",
    source_action_id: "VARCHAR",
    trust: "VARCHAR",
    recorded_at: "TIMESTAMP",
  },
  rowsOfEntry({ index, agent, trust, recordedAtMicros, event }) {
    if (event.kind !== "security" || event.phase !== "note") return [];
    const [type, ...detail] = event.cause?.split(":") ?? [];
    return [
      {
        log_index: index,
        agent,
        session_id: event.sessionId,
        action_id: event.actionId,
        type,
        detail: detail.join(":") || undefined,
        name: event.name,
        source_action_id: event.relatedActionIds?.[0],
        trust,
        recorded_at: recordedAtMicros,
      },
    ];
  },
});
