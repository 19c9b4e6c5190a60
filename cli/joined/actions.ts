import type { Home } from "../../infra/home.js";
import { ServerReader } from "../../ingest/edge/remote/reading.js";
import { grouped } from "../../ledger/grouped.js";
import type { ActionFilter } from "../../ledger/lifecycle/action-filter.js";
import { answerAction } from "../../ledger/verify/report.js";
import { LedgerError } from "../../proto/errors.js";
import { usage } from "../invocation.js";
import { settle } from "./settle.js";

/** This person's actions, or for an auditor everybody's, as the server lists them. Each state and verdict is judged here, from proved entries. */
export async function ownActions(home: Home, filter: ActionFilter, given?: string): Promise<Record<string, unknown>[]> {
  await settle(home);
  const reader = new ServerReader(home);
  if (given !== undefined && !reader.readsAll)
    throw usage(
      'a joined machine lists only its own person\'s actions. Leave out --person, or run "ledger login" as an auditor.',
    );
  const person = given && (await (await import("../directory.js")).personIdOf(home, given));
  const { actions = [], entries } = await reader.entries({ filter, person });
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
