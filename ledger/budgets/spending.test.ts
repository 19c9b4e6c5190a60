import { expect, test } from "vitest";
import { claimedCharge, overspent } from "./claim.js";
import { amountOf, chargeOf, count, forgetPast, noSpending, spentIn, windowStart } from "./spending.js";

const at = (time: string) => Date.parse(`2026-${time}Z`);
const bot = { agent: "bot" };
const modelCall = (actionId: string, llm: object, phase: any = "completed") =>
  ({ kind: "llm", phase, actionId, llm }) as const;
const claim = (limit: object, more: object = {}): any => ({
  ...bot,
  actionId: "next",
  calls: "toolCalls",
  limits: [{ per: "hour", measure: "toolCalls", scope: "person", ...limit }],
  finished: [],
  ...more,
});

test("costs add up without rounding error, in each window that holds them", () => {
  const spending = noSpending();
  for (const time of ["02-28T23:59:59", "03-01T00:00:00", "03-02T09:59:59", "03-02T10:00:00"])
    count(spending, bot, modelCall(time, { inputTokens: 3, outputTokens: 2, costUsd: 0.1 }), at(time));
  forgetPast(spending, at("03-02T10:30:00"));
  const spent = (period: any) => spentIn(spending, () => true, period, at("03-02T10:30:00"));
  expect(["hour", "day", "month"].map((period) => amountOf(spent(period), "costUsd"))).toEqual([0.1, 0.2, 0.3]);
  expect(spent("month")).toMatchObject({ modelCalls: 3, tokens: 15 });
  expect(spending.totals.size).toBe(3);
  expect(windowStart("month", at("03-02T10:30:00"))).toBe(at("03-01T00:00:00"));
});

test("a claim counts in its own window until its call's charge replaces it, or a denial gives it back", () => {
  const spending = noSpending();
  const now = at("03-02T10:00:00");
  const calls = (time = now) => spentIn(spending, () => true, "hour", time).modelCalls;
  for (const id of ["a", "b"]) {
    const charge = claimedCharge(bot, id, "modelCalls", now);
    spending.claimed.set(charge.key, charge);
  }
  expect([calls(), calls(at("03-02T11:00:00"))]).toEqual([2, undefined]);
  const tokens = { measure: "tokens", limit: 10 };
  expect(overspent(spending, claim(tokens), undefined, now)).toBeUndefined();
  const finished = [{ ...bot, actionId: "a", amounts: { tokens: 10 } }];
  expect(overspent(spending, claim(tokens, { finished }), undefined, now)?.message).toMatch(/used 10 of its 10 tokens/);
  count(spending, bot, modelCall("a", { inputTokens: 10 }), now);
  expect(calls()).toBe(2);
  count(spending, bot, modelCall("b", {}, "denied"), now);
  expect(calls()).toBe(1);
});

test("a budget is each person's across their agents, each agent's with no person, and shared only if it says so", () => {
  const spending = noSpending();
  const allowed = { kind: "tool", phase: "decided", decision: { ruling: "allow" } } as const;
  for (const spender of [
    bot,
    { agent: "other" },
    { ...bot, person: "a" },
    { agent: "other", person: "a" },
    { ...bot, person: "b" },
  ])
    count(spending, spender, allowed, 0);
  const used = (limit: object, person?: string) =>
    /used (\d+)/.exec(overspent(spending, claim({ limit: 0, ...limit }), person, 0)!.message)![1];
  expect([used({}), used({}, "a"), used({}, "b"), used({ agents: ["bot"] }, "a")]).toEqual(["1", "2", "1", "1"]);
  expect([used({ scope: "team" }, "b"), used({ scope: "team", people: ["a", "b"] }, "b")]).toEqual(["5", "3"]);
});

test.for([
  ["its tokens", { inputTokens: 100_000, cacheReadTokens: 60_000, outputTokens: 2000 }, "completed", 0.84],
  ["what a cut stream reported", { inputTokens: 100_000, httpStatus: 200 }, "failed", 1.5],
  ["its request's size, if the vendor reported nothing", { httpStatus: 200 }, "completed", 0.15],
  ["nothing, if the vendor refused it", { httpStatus: 429 }, "failed", 0],
] as const)("a call with no known price is charged an estimate for %s", ([, llm, phase, dollars]) => {
  const { amounts } = chargeOf(bot, { kind: "llm", phase, llm, inputBytes: 40_000 }, 0)!;
  expect([amountOf(amounts, "costUsd"), amounts.unpriced]).toEqual([dollars, dollars ? 1 : 0]);
});

test("a model that is priced at zero is free", () => {
  const { amounts } = chargeOf(bot, modelCall("a", { inputTokens: 100_000, costUsd: 0 }), 0)!;
  expect(amounts).toMatchObject({ costNanos: 0, unpriced: 0 });
});

test("a refused call spends nothing", () => {
  for (const phase of ["requested", "decided", "denied"])
    expect(chargeOf(bot, modelCall("a", {}, phase), 0)).toBeUndefined();
  expect(chargeOf(bot, { kind: "tool", phase: "decided", decision: { ruling: "steer" } }, 0)).toBeUndefined();
});
