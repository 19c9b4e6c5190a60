import { entryTable } from "./table.js";

/** The ledger's own bookkeeping. `body` is JSON text. */
export const records = entryTable({
  name: "records",
  columns: { log_index: "BIGINT", type: "VARCHAR", body: "VARCHAR", recorded_at: "TIMESTAMP", machine_id: "VARCHAR" },
  rowsOfEntry: ({ index, recordedAtMicros, machine, event: { record } }) =>
    record
      ? [{ log_index: index, type: record.type, body: record.body, recorded_at: recordedAtMicros, machine_id: machine }]
      : [],
});
