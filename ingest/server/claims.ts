// Grants a gate's claim. The edge in the server's own home and the remote ones come here alike.
import { approvedNote } from "../../ledger/approvals/approvers.js";
import { type ApprovalRecords, votersOf } from "../../ledger/approvals/voting.js";
import type { Claim } from "../../ledger/budgets/claim.js";
import { approvalState } from "../../ledger/state/approvals.js";
import type { Attestation } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { encodeEvent } from "../../proto/event.js";
import { requireLogged } from "../../proto/receipt.js";
import type { Intake } from "./intake.js";

export async function grantClaim(
  { intake, approvalRecords }: { intake: Intake; approvalRecords(): Promise<ApprovalRecords> },
  claim: Claim,
  by: Pick<Attestation, "machine" | "person"> = {},
): Promise<void> {
  const { agent, approvalId } = claim;
  if (!approvalId) return intake.claim(claim, by);
  const { approvals, policyDigest } = await approvalRecords();
  const approval = approvals.get(approvalId);
  const isOwn = approval?.entry.machine === by.machine && approval?.request.agent === agent;
  if (!approval || !isOwn || approvalState(approval, policyDigest, Date.now()) !== "approved")
    throw new LedgerError("approval_refused", "that approval cannot be used here. Ask for a new one.");
  await intake.claim(claim, by);
  const note = approvedNote(approvalId, claim, votersOf(approval).approvedBy);
  requireLogged((await intake.submit({ agent, channel: "ledger", ...by }, [{ bytes: encodeEvent(note) }])).results);
}
