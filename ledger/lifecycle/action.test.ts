import { expect, test } from "vitest";
import type { Entry } from "../../proto/entry.js";
import type { Phase } from "../../proto/event.js";
import { actionsOf } from "./action.js";

function entry(index: number, agent: string, phase: Phase, id = `e${index}`, source = index): Entry {
  return {
    index,
    agent,
    channel: "api",
    trust: "self_reported",
    bytes: new Uint8Array(),
    recordedAtMicros: index,
    sourceDigest: Buffer.from(String(source)),
    event: { id, actionId: "shared", kind: "tool", phase },
  };
}

test("an action of very many entries keeps each once, and an event id with other bytes is no repeat", () => {
  const outcomes = Array.from({ length: 100_000 }, (_, n) => entry(n + 1, "a", "unknown", "same", n % 50_000));
  const [action, ...others] = actionsOf([entry(0, "a", "requested"), ...outcomes]);
  expect([action?.reasons, action?.entries.length, action?.outcome?.index, others]).toEqual([
    ["outcome_unknown"],
    50_001,
    50_000,
    [],
  ]);
});

test("among very many agents with no request, each one's steps count against all the others", () => {
  const strays = Array.from({ length: 30_000 }, (_, n) => entry(n + 1, `b${n}`, "completed"));
  const actions = actionsOf([entry(0, "a", "requested"), ...strays]);
  const named = actions.map(({ findings }) => findings.find(({ reason }) => reason === "cross_agent")?.detail);
  expect(named).toHaveLength(30_001);
  expect(named[0]).toContain("(entries 1, 2, 3, 4, 5, 6, 7, 8)");
  expect(named[2]).toContain("(entries 1, 3, 4, 5, 6, 7, 8, 9)");
});
