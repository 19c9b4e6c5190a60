// An approval lets one exact call through, once, after enough distinct approvers have agreed: with a key that the
// policy lists, or as a person who has signed in.

import * as z from "zod/mini";
import { canonicalJson } from "../../proto/canonical-json.js";
import type { Entry } from "../../proto/entry.js";
import { actionClasses, type Event } from "../../proto/event.js";
import { isNamed } from "../../proto/wildcards.js";
import { native } from "../keys/native.js";
import { parseVerifier, type Signer } from "../proofs/note.js";
import { openText, signText } from "../proofs/signed-text.js";
import { parsedIn, type RecordFold, recordEvent } from "./record.js";

const requestShape = z.object({
  id: z.string(),
  agent: z.string(),
  /** The call that asked for it. */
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
  sessionId: z.optional(z.string().check(z.maxLength(160))),
  /** The rule that asks for it, as a decision's reasons name it. */
  reason: z.optional(z.string().check(z.maxLength(128))),
  /** Patterns for the signed-in approvers who may vote. Without any, only the keys count. */
  people: z.optional(z.array(z.string().check(z.maxLength(64)))),
  /** A person may approve their own agent's call. */
  allowOwn: z.optional(z.boolean()),
  /** When the call stops waiting, if it waits. */
  waitUntil: z.optional(z.number()),
  /** A keyed digest of what approvers are shown. */
  previewDigest: z.optional(z.string().check(z.maxLength(80))),
});

export type ApprovalRequest = z.infer<typeof requestShape>;
export const votes = ["approve", "reject"] as const;
export type Vote = (typeof votes)[number];

export interface SignedVote {
  /** The verifier key. */
  readonly approver: string;
  readonly vote: Vote;
  readonly signed: string;
}

export interface Approval {
  readonly request: ApprovalRequest;
  /** The record that asked for it, which says on whose machine. */
  readonly entry: Entry;
  /** By verifier key, or by person. Only votes that count are here. */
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
    vote: z.enum(votes),
    signed: z.string(),
  }),
  z.object({
    change: z.literal("voted"),
    id: z.string(),
    person: z.string(),
    vote: z.enum(votes),
    leaseId: z.string(),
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
    else {
      const voter = record.change === "signed" ? record.approver : record.person;
      const counts =
        record.change === "signed"
          ? signatureHolds(approval.request, record)
          : !entry.machine &&
            takesPerson(approval, voter) &&
            !(record.vote === "approve" && isOwnCall(approval, voter));
      if (counts && approval.votes.get(voter) !== "reject") approval.votes.set(voter, record.vote);
    }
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

export function takesPerson({ request }: Approval, person: string): boolean {
  return isNamed(request.people ?? [], person);
}

/** Whether the call is from this person's agent, under a policy that wants somebody else to approve it. */
export function isOwnCall({ request, entry }: Approval, person: string | undefined): boolean {
  return person !== undefined && entry.person === person && !request.allowOwn;
}

export function requestedEvent(request: ApprovalRequest): Event {
  return approvalEvent({ change: "requested", request });
}

export function signVote(request: ApprovalRequest, vote: Vote, approver: Signer): SignedVote {
  return { approver: approver.verifier.text, vote, signed: signText("approval", { request, vote }, approver) };
}

export function signedEvent(id: string, { approver, vote, signed }: SignedVote): Event {
  return approvalEvent({ change: "signed", id, approver, vote, signed });
}

/** The vote of a person who has signed in. It has no signature of theirs: the server vouches for it. */
export function votedEvent(id: string, ballot: { person: string; vote: Vote; leaseId: string }): Event {
  return approvalEvent({ change: "voted", id, ...ballot });
}

/** Every use of an approval has the same event id, so the writer logs only the first. */
export function usedEvent(id: string, actionId: string): Event {
  return recordEvent("approval", { change: "used", id, actionId } satisfies ApprovalRecord, `used:${id}`);
}

/**
 * Checks the approver's own signature over this exact request. Without that, the ledger's owner could log a vote for
 * them.
 */
function signatureHolds(request: ApprovalRequest, { approver, vote, signed }: SignedVote): boolean {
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

/** The approval's id stands as its records' action, so that they can be looked up and exported together. */
function approvalEvent(record: ApprovalRecord): Event {
  return { ...recordEvent("approval", record), actionId: "request" in record ? record.request.id : record.id };
}
