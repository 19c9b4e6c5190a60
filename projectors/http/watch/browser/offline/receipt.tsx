import type { VNode } from "preact";
import type { LoggedReceipt } from "../../../../../ledger/capabilities/receipt.js";
import { DataTable } from "../shared/data-table.js";
import { visible } from "../shared/format.js";
import { Badge, Card, Empty } from "../shared/marks.js";
import { Fields } from "../shared/timeline.js";

/** What a capability receipt says is recorded, and what is not. */
export function Receipt({ receipt }: { receipt: LoggedReceipt }): VNode {
  const { verification, effective, knownLoss, ...rest } = receipt;
  const covered = [
    ...effective.events.map(({ name, lastSeenAt }) => ({ what: name, as: "event", last_seen_at: lastSeenAt })),
    ...effective.controls.map((name) => ({ what: name, as: "control", last_seen_at: null })),
  ];
  return (
    <>
      <Card title="Capability receipt" about={<Badge code={verification.status} />}>
        <details class="padded">
          <summary>{visible(`${receipt.adapterId} for ${receipt.agentId}, at ${receipt.issuedAt}`)}</summary>
          <Fields of={rest} />
        </details>
      </Card>
      <div class="halves">
        <Card title="Covered">{covered.length > 0 ? <DataTable rows={covered} /> : <Empty title="Nothing" />}</Card>
        <Card title="Not covered">
          <DataTable rows={knownLoss.map(({ code, detail }) => ({ what: code, detail }))} />
        </Card>
      </div>
    </>
  );
}
