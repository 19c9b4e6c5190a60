import { evidenceTypeOf, timeMicrosOf } from "../../proto/entry.js";
import { entryTable } from "./table.js";

export const events = entryTable({
  name: "events",
  columns: {
    log_index: "BIGINT",
    event_id: "VARCHAR",
    agent: "VARCHAR",
    session_id: "VARCHAR",
    action_id: "VARCHAR",
    kind: "VARCHAR",
    phase: "VARCHAR",
    evidence_type: "VARCHAR",
    name: "VARCHAR",
    trust: "VARCHAR",
    time: "TIMESTAMP",
    recorded_at: "TIMESTAMP",
    channel: "VARCHAR",
    lease_id: "VARCHAR",
    late: "BOOLEAN",
    cause: "VARCHAR",
    machine_id: "VARCHAR",
    person_id: "VARCHAR",
  },
  rowsOfEntry(entry) {
    const { event } = entry;
    return [
      {
        log_index: entry.index,
        event_id: event.id,
        agent: entry.agent,
        session_id: event.sessionId,
        action_id: event.actionId,
        kind: event.kind,
        phase: event.phase,
        evidence_type: evidenceTypeOf(event),
        name: event.name,
        trust: entry.trust,
        time: timeMicrosOf(entry),
        recorded_at: entry.recordedAtMicros,
        channel: entry.channel,
        lease_id: entry.leaseId,
        late: entry.late,
        cause: event.cause,
        machine_id: entry.machine,
        person_id: entry.person,
      },
    ];
  },
});
