import type { VNode } from "preact";
import { origins, type ProvedFile } from "../../../../../ledger/commits/origin.js";
import { DataTable } from "../shared/data-table.js";
import { plural } from "../shared/format.js";
import { Card } from "../shared/marks.js";

/** Where each file of a commit came from. Those that need a reviewer's eye come first. */
export function CommitFiles({ files }: { files: readonly ProvedFile[] }): VNode {
  const rows = origins
    .flatMap((one) => files.filter(({ origin }) => origin === one))
    .map(({ origin, path, status, actionIds, caveats }) => ({
      origin,
      path,
      change: status,
      action_id: actionIds.at(-1),
      caveats,
    }));
  return (
    <Card title="The commit's files" about={plural(files.length, "file")}>
      <DataTable rows={rows} />
    </Card>
  );
}
