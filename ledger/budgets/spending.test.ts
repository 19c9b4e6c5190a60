import { expect, test } from "vitest";
import { amountOf, chargeOf, forgetPast, type Spending, spend, spentIn, windowStart } from "./spending.js";

const at = (time: string) => Date.parse(`2026-${time}Z`);
const modelCall = (time: string, llm: object, phase: any = "completed") =>
  chargeOf("bot", { kind: "llm", phase, actionId: time, llm }, at(time));

test("costs add up without rounding error, in each window that holds them", () => {
  const spending: Spending = new Map();
  for (const time of ["02-28T23:59:59", "03-01T00:00:00", "03-02T09:59:59", "03-02T10:00:00"])
    spend(spending, modelCall(time, { inputTokens: 3, outputTokens: 2, costUsd: 0.1 })!);
  forgetPast(spending, at("03-02T10:30:00"));
  const spent = (period: any) => spentIn(spending, [], "bot", period, at("03-02T10:30:00"));
  expect(["hour", "day", "month"].map((period) => amountOf(spent(period), "costUsd"))).toEqual([0.1, 0.2, 0.3]);
  expect(spent("month")).toMatchObject({ modelCalls: 3, tokens: 15 });
  expect(spending.size).toBe(3);
  expect(windowStart("month", at("03-02T10:30:00"))).toBe(at("03-01T00:00:00"));
});

test("a charge that is not logged yet counts for its own agent and window", () => {
  const held = [modelCall("03-02T10:00:00", {})!];
  expect(spentIn(new Map(), held, "bot", "hour", at("03-02T10:59:59"))).toEqual({ modelCalls: 1 });
  expect(spentIn(new Map(), held, "bot", "hour", at("03-02T11:00:00"))).toEqual({});
  expect(spentIn(new Map(), held, "other", "hour", at("03-02T10:00:00"))).toEqual({});
});

test.for([
  ["its tokens", { inputTokens: 100_000, cacheReadTokens: 60_000, outputTokens: 2000 }, "completed", 0.84],
  ["what a cut stream reported", { inputTokens: 100_000, httpStatus: 200 }, "failed", 1.5],
  ["its request's size, if the vendor reported nothing", { httpStatus: 200 }, "completed", 0.15],
  ["nothing, if the vendor refused it", { httpStatus: 429 }, "failed", 0],
] as const)("a call with no known price is charged an estimate for %s", ([, llm, phase, dollars]) => {
  const { amounts } = chargeOf("bot", { kind: "llm", phase, llm, inputBytes: 40_000 }, 0)!;
  expect([amountOf(amounts, "costUsd"), amounts.unpriced]).toEqual([dollars, dollars ? 1 : 0]);
});

test("a model that is priced at zero is free", () => {
  const { amounts } = modelCall("03-02T10:00:00", { inputTokens: 100_000, costUsd: 0 })!;
  expect(amounts).toMatchObject({ costNanos: 0, unpriced: 0 });
});

test("a refused call spends nothing", () => {
  for (const phase of ["requested", "decided", "denied"])
    expect(modelCall("03-02T10:00:00", {}, phase)).toBeUndefined();
  expect(chargeOf("bot", { kind: "tool", phase: "decided", decision: { ruling: "steer" } }, 0)).toBeUndefined();
});
