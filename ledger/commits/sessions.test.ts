import { expect, test } from "vitest";
import { type Channel, draftEntry, type Entry } from "../../proto/entry.js";
import { encodeEvent } from "../../proto/event.js";
import { alertEvent } from "../alerts/alert.js";
import { approvedNote } from "../approvals/approvers.js";
import type { OpenPart } from "../details/steps.js";
import { judgeCommit } from "./judge.js";
import { checkRequirements, requirementNames } from "./requirements.js";
import { sessionsBehind } from "./sessions.js";

type Draft = [Channel, object];
const policyDigest = `sha256:${"p".repeat(43)}`;
const closed: OpenPart = () => ({ state: "undisclosed" });

const process = (phase: string, more = {}): Draft => [
  "wrapper",
  { kind: "process", phase, actionId: "p", sessionId: "run", ...more },
];
const note = (cause: string, more: object): Draft => ["hook", { kind: "session", phase: "note", cause, ...more }];
const started: Draft[] = [
  process("requested"),
  process("note", { cause: "sandboxed", name: "sha256:profile" }),
  note("client_session", { sessionId: "run", name: "client" }),
  note("run_session", { sessionId: "client", name: "run" }),
];

function call(actionId: string, { ruling = "allow", files = "files_observed", outcome = "completed" } = {}): Draft[] {
  const ids = { kind: "tool", actionId, sessionId: "client" };
  const drafts: (Draft | "")[] = [
    ["hook", { ...ids, phase: "requested", tool: { actionClass: "unclassified" } }],
    ruling && ["hook", { ...ids, phase: "decided", decision: { ruling, policyDigest } }],
    ["hook", { ...ids, phase: outcome }],
    files && note(files, { ...ids, kind: "file", name: "timeout" }),
  ];
  return drafts.filter((draft) => draft !== "");
}

function judged(...drafts: Draft[]) {
  const entries = drafts.map(([channel, event], index): Entry => {
    const bytes = encodeEvent({ id: `e${index}`, timeMicros: (index + 1) * 1e6, ...event } as any);
    return { ...draftEntry(bytes, { agent: "coder", channel }), index };
  });
  const commit = judgeCommit({ type: "commit", head: "", files: [], sessionIds: ["run"] }, entries, closed);
  const sessions = sessionsBehind(commit, entries, closed);
  const unmet = checkRequirements(requirementNames, { files: [], sessions }).flatMap(({ name, met }) =>
    met ? [] : name,
  );
  return { ...sessions[0]!, unmet };
}

test("a gated session inside a sandboxed run meets every requirement", () => {
  expect(judged(...started, ...call("a"), process("completed"))).toMatchObject({
    unmet: [],
    sandboxProfile: "sha256:profile",
    policyDigests: [policyDigest],
  });
});

test("a conversation that began before its sandbox, or went on after it, is not sandboxed", () => {
  const inside = [...started, ...call("a"), process("completed")];
  for (const drafts of [
    [...call("b"), ...inside],
    [...inside, ...call("b")],
  ])
    expect(judged(...drafts)).toMatchObject({ unmet: ["sandboxed"], unconfinedCalls: 1 });
});

test("only the wrapper can say that a run was sandboxed", () => {
  const claimed = started.map(([channel, event], place): Draft => [place === 1 ? "api" : channel, event]);
  expect(judged(...claimed, ...call("a"), process("completed")).unmet).toEqual(["sandboxed"]);
});

test("one call that the gate did not decide fails `controlled`", () => {
  const drafts = [...call("a"), ...call("b", { ruling: "" })];
  expect(judged(...started, ...drafts, process("completed"))).toMatchObject({
    unmet: ["controlled"],
    uncontrolledCalls: 1,
  });
});

test.for([
  [{ outcome: "unknown" }, "could not tell how"],
  [{ files: "files_unobserved" }, "took too long"],
  [{ files: "" }, "the ledger was not running"],
] as const)("a call with %o is a gap, and fails `complete`", ([fault, words]) => {
  expect(judged(...started, ...call("a"), ...call("b", fault), process("completed"))).toMatchObject({
    unmet: ["complete"],
    gaps: [expect.stringContaining(words)],
  });
});

test("a session's alerts, and the calls that a person was asked about, are named", () => {
  const alert = { id: `alr_${"0".repeat(32)}`, rule: "leak", severity: "high", explanation: "Why." } as const;
  const raised: Draft = ["hook", alertEvent({ ...alert, actionIds: ["a"] }, 1, { sessionId: "client" })];
  const approved: Draft = ["ledger", approvedNote("apr_1", { actionId: "a", sessionId: "client" }, ["release-key"])];
  expect(judged(...started, ...call("a", { ruling: "ask" }), approved, raised)).toMatchObject({
    alerts: [alert],
    approvals: [{ actionId: "a", ran: true, approvedBy: ["release-key"] }],
  });
});
