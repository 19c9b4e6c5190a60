// An approval lets one exact call through, once, after enough distinct approvers have signed with their own keys.

import * as z from "zod/mini";
import { canonicalJson } from "../../proto/canonical-json.js";
import type { Entry } from "../../proto/entry.js";
import { actionClasses, type Event } from "../../proto/event.js";
import { native } from "../keys/native.js";
import { parseVerifier, type Signer } from "../proofs/note.js";
import { openText, signText } from "../proofs/signed-text.js";
import { parsedIn, type RecordFold, recordEvent } from "./record.js";

const requestShape = z.object({
  id: z.string(),
  agent: z.string(),
  /** The call that was denied for want of it. */
  actionId: z.string(),
  tool: z.string(),
  actionClass: z.enum(actionClasses),
  commands: z.array(z.string()),
  /** A keyed digest of the tool, its input and its folder. */
  callDigest: z.string(),
  policyDigest: z.string(),
  quorum: z.number(),
  /** The verifier keys of those who may sign. */
  approvers: z.array(z.string()),
  /** Milliseconds since 1970. */
  expiresAt: z.number(),
});

export type ApprovalRequest = z.infer<typeof requestShape>;
export type Vote = "approve" | "reject";

export interface Approval {
  readonly request: ApprovalRequest;
  /** The record that asked for it, which says on whose machine. */
  readonly entry: Entry;
  /** By verifier key. Only signatures that hold are here. */
  readonly votes: Map<string, Vote>;
  /** The action that it let through. */
  usedBy?: string;
}

export const approvalRecord = z.discriminatedUnion("change", [
  z.object({ change: z.literal("requested"), request: requestShape }),
  z.object({
    change: z.literal("signed"),
    id: z.string(),
    approver: z.string(),
    vote: z.enum(["approve", "reject"]),
    signed: z.string(),
  }),
  z.object({ change: z.literal("used"), id: z.string(), actionId: z.string() }),
]);

type ApprovalRecord = z.infer<typeof approvalRecord>;

export type Approvals = Map<string, Approval>;

export const approvalFold: RecordFold<Approvals> = {
  types: ["approval"],
  initial: () => new Map(),
  evolve(approvals, entry) {
    const record = parsedIn(entry, "approval", approvalRecord);
    if (!record) return approvals;
    if (record.change === "requested")
      return approvals.set(record.request.id, { request: record.request, entry, votes: new Map() });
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

/** Every use of an approval has the same event id, so the writer logs only the first. */
export function usedEvent(id: string, actionId: string): Event {
  return recordEvent("approval", { change: "used", id, actionId } satisfies ApprovalRecord, `used:${id}`);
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
