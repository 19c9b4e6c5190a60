import type { Home } from "../../infra/home.js";
import { ServerReader } from "../../ingest/edge/remote/reading.js";
import { grouped } from "../../ledger/grouped.js";
import type { ActionFilter } from "../../ledger/lifecycle/action-filter.js";
import { answerAction } from "../../ledger/verify/report.js";
import { LedgerError } from "../../proto/errors.js";
import { settle } from "./settle.js";

/** This person's actions, as the server lists them. Each state and verdict is judged here, from proved entries. */
export async function ownActions(home: Home, filter: ActionFilter): Promise<Record<string, unknown>[]> {
  await settle(home);
  const { actions = [], entries } = await new ServerReader(home).entries({ filter });
  const byId = grouped(entries, ({ event }) => event.actionId ?? "");
  return actions.map((row) => {
    const { state, verdict, reasons, trust, ...action } = answerAction(
      row.actionId,
      byId.get(row.actionId) ?? [],
      row.agent,
    );
    if (action.entries.length === 0)
      throw new LedgerError(
        "entries_omitted",
        `the server lists the action ${row.actionId} with no proof of it. Tell whoever runs the server.`,
      );
    return { ...row, state, verdict, reasons, trust, summary: null };
  });
}
