import { receiptIn } from "../../ledger/capabilities/receipt.js";
import { entryTable } from "./table.js";

export const capabilityReceipts = entryTable({
  name: "capability_receipts",
  columns: {
    log_index: "BIGINT",
    agent: "VARCHAR",
    adapter: "VARCHAR",
    adapter_version: "VARCHAR",
    status: "VARCHAR",
    reasons: "VARCHAR[]",
    runtime_version: "VARCHAR",
    hook_state: "VARCHAR",
    hook_mode: "VARCHAR",
    events: "VARCHAR[]",
    controls: "VARCHAR[]",
    known_loss: "VARCHAR[]",
    recorded_at: "TIMESTAMP",
  },
  rowsOfEntry(entry) {
    const receipt = receiptIn(entry);
    if (!receipt) return [];
    const { declaration, verification, probe, hook, effective, knownLoss } = receipt;
    return [
      {
        log_index: entry.index,
        agent: receipt.agentId,
        adapter: receipt.adapterId,
        adapter_version: declaration.version,
        status: verification.status,
        reasons: verification.reasons,
        runtime_version: probe.version ?? undefined,
        hook_state: hook?.state,
        hook_mode: hook?.mode ?? undefined,
        events: effective.events.map(({ name }) => name),
        controls: effective.controls,
        known_loss: knownLoss.map(({ code }) => code),
        recorded_at: entry.recordedAtMicros,
      },
    ];
  },
});
