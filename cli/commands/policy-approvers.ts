import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import type { Policy } from "../../ingest/edge/gate/policy.js";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { readProviderSettings } from "../../ledger/sign-in/provider-settings.js";
import { mayApprove } from "../../ledger/sign-in/roles.js";
import { teamFold } from "../../ledger/state/machines.js";
import { say } from "../output/terminal.js";

/** Calls that wait for people whom the ledger does not have would only ever time out. */
export function mentionMissingApprovers(home: Home, { approvals: { wait, people, approvers } }: Policy): void {
  if ((wait ?? people) === undefined || approvers.length > 0 || readProviderSettings(home)) return;
  const { roleKeys } = readRecords(openEvidence(home), teamFold);
  if (!mayApprove([...roleKeys.values()].map(({ role }) => role)))
    say(
      `Nobody can approve a call yet. Run ${existsSync(home.team) ? '"ledger invite --person EMAIL --role approver"' : '"ledger roles add EMAIL --role approver"'}.`,
    );
}
