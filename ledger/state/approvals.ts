// An approval lets one exact call through, once, after enough distinct approvers have signed with their own keys.
import { canonicalJson } from "../../proto/canonical-json.js";
import type { ActionClass, Event } from "../../proto/event.js";
import { native } from "../keys/native.js";
import { parseVerifier, type Signer } from "../proofs/note.js";
import { openText, signText } from "../proofs/signed-text.js";
import { type RecordFold, recordEvent, recordIn } from "./record.js";

export interface ApprovalRequest {
  readonly id: string;
  readonly agent: string;
  /** The call that was denied for want of it. */
  readonly actionId: string;
  readonly tool: string;
  readonly actionClass: ActionClass;
  readonly commands: readonly string[];
  /** A keyed digest of the tool, its input and its folder. */
  readonly callDigest: string;
  readonly policyDigest: string;
  readonly quorum: number;
  /** The verifier keys of those who may sign. */
  readonly approvers: readonly string[];
  /** Milliseconds since 1970. */
  readonly expiresAt: number;
}

export type Vote = "approve" | "reject";

export interface Approval {
  readonly request: ApprovalRequest;
  /** By verifier key. Only signatures that hold are here. */
  readonly votes: Map<string, Vote>;
  /** The action that it let through. */
  usedBy?: string;
}

type ApprovalRecord =
  | { change: "requested"; request: ApprovalRequest }
  | { change: "signed"; id: string; approver: string; vote: Vote; signed: string }
  | { change: "used"; id: string; actionId: string };

export type Approvals = Map<string, Approval>;

export const approvalFold: RecordFold<Approvals> = {
  types: ["approval"],
  initial: () => new Map(),
  evolve(approvals, entry) {
    // Only the functions below write this type of record.
    const record = recordIn(entry, "approval") as ApprovalRecord;
    if (record.change === "requested")
      return approvals.set(record.request.id, { request: record.request, votes: new Map() });
    const approval = approvals.get(record.id);
    if (!approval || approval.usedBy) return approvals;
    if (record.change === "used") approval.usedBy = record.actionId;
    else if (approval.votes.get(record.approver) !== "reject" && holds(approval.request, record))
      approval.votes.set(record.approver, record.vote);
    return approvals;
  },
};

/** One rejection ends an approval, and so does a change of policy. */
export function approvalState({ request, votes, usedBy }: Approval, policyDigest: string | undefined, now: number) {
  if (usedBy) return "used";
  if ([...votes.values()].includes("reject")) return "rejected";
  if (now >= request.expiresAt || request.policyDigest !== policyDigest) return "expired";
  return votes.size >= request.quorum ? "approved" : "pending";
}

export function requestedEvent(request: ApprovalRequest): Event {
  return approvalEvent({ change: "requested", request });
}

export function votedEvent(request: ApprovalRequest, vote: Vote, approver: Signer): Event {
  const signed = signText("approval", { request, vote }, approver);
  return approvalEvent({ change: "signed", id: request.id, approver: approver.verifier.text, vote, signed });
}

export function usedEvent(id: string, actionId: string): Event {
  return approvalEvent({ change: "used", id, actionId });
}

/** The ledger's owner can log any record, so only the approver's own signature over this very request counts. */
function holds(request: ApprovalRequest, { approver, vote, signed }: ApprovalRecord & { change: "signed" }): boolean {
  if (!request.approvers.includes(approver)) return false;
  try {
    return (
      canonicalJson(openText(native, "approval", signed, parseVerifier(native, approver))) ===
      canonicalJson({ request, vote })
    );
  } catch {
    return false;
  }
}

function approvalEvent(record: ApprovalRecord): Event {
  return recordEvent("approval", record);
}
