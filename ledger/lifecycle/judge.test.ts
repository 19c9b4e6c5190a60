import { expect, test } from "vitest";
import type { Step } from "./history.js";
import { judge } from "./judge.js";

/** Reads "requested allow b:completed=x": a phase or a ruling, with an optional agent and input. */
function steps(script: string): Step[] {
  return script
    .split(" ")
    .filter(Boolean)
    .map((word, index) => {
      const [, agent = "a", step, inputDigest] = /^(?:(\w):)?(\w+)(?:=(\w))?$/.exec(word)!;
      const ruling = ["allow", "deny", "ask", "steer"].includes(step!) ? step : undefined;
      const identity = { index, eventId: `e${index}`, sourceDigest: Uint8Array.of(index) };
      return {
        ...identity,
        agent,
        phase: ruling ? "decided" : step,
        ruling,
        inputDigest,
        trust: "observed",
        ambiguous: false,
      } as Step;
    });
}

test.for([
  ["requested completed", "verified", "completed"],
  ["requested failed", "verified", "failed"],
  ["note requested deny denied note", "verified", "denied"],
  ["requested ask allow completed completed", "verified", "completed"],
  ["requested unknown unknown completed unknown", "verified", "completed"],
  ["requested=x completed=x b:note", "verified", "completed"],
  ["requested note", "partial outcome_pending", "requested"],
  ["requested ask", "partial outcome_pending", "decided"],
  ["requested unknown", "partial outcome_unknown", "unknown"],
  ["requested=x completed=y", "partial input_changed", "completed"],
  ["requested=x allow completed=y", "fail_closed input_changed", "completed"],
  ["", "fail_closed action_not_found", undefined],
  ["completed", "fail_closed request_missing", "completed"],
  ["note", "fail_closed request_missing", undefined],
  ["requested requested completed", "fail_closed request_duplicate", "completed"],
  ["requested b:requested completed", "fail_closed ambiguous", undefined],
  ["requested completed failed", "fail_closed outcome_conflict", "completed"],
  ["requested completed denied", "fail_closed outcome_conflict", "completed"],
  ["requested allow deny denied", "fail_closed decision_conflict", "denied"],
  ["requested ask allow deny denied", "fail_closed decision_conflict", "denied"],
  ["requested denied completed", "fail_closed denied_then_executed", "denied"],
  ["requested steer failed", "fail_closed denied_then_executed", "failed"],
  ["requested completed b:failed", "fail_closed cross_agent", "completed"],
  ["completed requested", "fail_closed out_of_order", "completed"],
] as const)('"%s" is %s', ([script, expected, state]) => {
  const judged = judge(steps(script));
  expect([[judged.verdict, ...judged.reasons].join(" "), judged.state]).toEqual([expected, state]);
});

test("agents that each requested an id have an action each", () => {
  const shared = steps("requested b:requested completed b:failed");
  expect([judge(shared, "a"), judge(shared, "b")]).toMatchObject([
    { verdict: "verified", state: "completed" },
    { verdict: "verified", state: "failed" },
  ]);
  expect(judge(shared, "c").reasons).toEqual(["cross_agent"]);
});

test("an event that was logged twice counts once", () => {
  const [request, outcome] = steps("requested completed");
  expect(judge([request!, outcome!, { ...request!, index: 2 }]).verdict).toBe("verified");
});

test("an action's trust is that of its weakest entry, notes aside", () => {
  const [request, outcome, note] = steps("requested completed note");
  expect(judge([request!, { ...outcome!, trust: "self_reported" }, { ...note!, trust: "imported" }]).trust).toBe(
    "self_reported",
  );
});
