import { expect, test } from "vitest";
import type { Event } from "../../proto/event.js";
import { newApprover } from "../keys/approver.js";
import {
  type ApprovalRequest,
  approvalFold,
  approvalState,
  requestedEvent,
  signedEvent,
  signVote,
  usedEvent,
  votedEvent,
} from "./approvals.js";
import { foldRecords } from "./record.js";

const [first, second, stranger] = ["first", "second", "stranger"].map((name) => newApprover(name).signer) as any[];
const request: ApprovalRequest = {
  id: "apr_1",
  agent: "bot",
  actionId: "act_1",
  tool: "Bash",
  actionClass: "deploy",
  commands: [],
  callDigest: "call",
  policyDigest: "policy",
  quorum: 2,
  approvers: [first.verifier.text, second.verifier.text],
  expiresAt: 1000,
};
const signed = (...vote: Parameters<typeof signVote>) => signedEvent("apr_1", signVote(...vote));
const approved = [first, second].map((signer) => signed(request, "approve", signer));

function stateAfter(events: Event[], policyDigest = "policy", now = 999) {
  const entries: any[] = [requestedEvent(request), ...events].map((event) => ({ agent: "_ledger", event }));
  return approvalState(foldRecords(approvalFold, entries).get("apr_1")!, policyDigest, now);
}

test("an approval holds until it is used, runs out, or the policy changes", () => {
  expect(stateAfter(approved)).toBe("approved");
  expect(stateAfter([...approved, usedEvent("apr_1", "act_2")])).toBe("used");
  expect(stateAfter(approved, "policy", 1000)).toBe("expired");
  expect(stateAfter(approved, "another policy")).toBe("expired");
});

test.for([
  ["the same approver again", approved[0]],
  ["a key that is not listed", signed(request, "approve", stranger)],
  ["another key under a listed name", signed(request, "approve", { ...stranger, verifier: second.verifier })],
  ["a signature for another call", signed({ ...request, callDigest: "other" }, "approve", second)],
] as [string, Event][])("%s does not make a quorum", ([, event]) => {
  expect(stateAfter([approved[0]!, event])).toBe("pending");
});

test("a rejection cannot be taken back", () => {
  expect(stateAfter([signed(request, "reject", first), ...approved])).toBe("rejected");
});

test.for([
  ["another person", {}, { person: "per_lead" }, "approved"],
  ["the agent's own person", {}, { person: "per_dev" }, "pending"],
  ["the agent's own person, where the policy allows that", { allowOwn: true }, { person: "per_dev" }, "approved"],
  ["a person whom the policy leaves out", { people: ["*", "!per_lead"] }, { person: "per_lead" }, "pending"],
  ["a person, where the policy takes only keys", { people: undefined }, { person: "per_lead" }, "pending"],
  ["a machine, in another person's name", {}, { person: "per_lead", machine: "mac_1" }, "pending"],
] as const)("a vote by %s", ([, terms, { person, ...from }, state]) => {
  const asked = requestedEvent({ ...request, quorum: 1, people: ["*"], ...(terms as object) });
  const entries: any[] = [
    { agent: "_ledger", person: "per_dev", machine: "mac_1", event: asked },
    { agent: "_ledger", ...from, event: votedEvent("apr_1", { person, vote: "approve", leaseId: "ls_1" }) },
  ];
  expect(approvalState(foldRecords(approvalFold, entries).get("apr_1")!, "policy", 999)).toBe(state);
});
