import { entryTable } from "./table.js";

export const rejections = entryTable({
  name: "rejections",
  columns: {
    log_index: "BIGINT",
    agent: "VARCHAR",
    action_id: "VARCHAR",
    event_id: "VARCHAR",
    code: "VARCHAR",
    detail: "VARCHAR",
    recorded_at: "TIMESTAMP",
  },
  rowsOfEntry({ index, agent, recordedAtMicros, event: { actionId, rejection } }) {
    if (!rejection) return [];
    const { eventId, code, detail } = rejection;
    return [
      { log_index: index, agent, action_id: actionId, event_id: eventId, code, detail, recorded_at: recordedAtMicros },
    ];
  },
});
