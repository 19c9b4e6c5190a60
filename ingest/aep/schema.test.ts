import { expect, test } from "vitest";
import { parseAep } from "./schema.js";

const durationOf = (duration_ms: unknown) =>
  parseAep({
    ...{ aep_version: "0.1", id: "e", type: "action.completed", time: "2026-01-05T10:00:00Z" },
    ...{ agent: { slug: "bot" }, action: { id: "a", type: "other" }, metrics: { duration_ms } },
  }).metrics?.duration_ms;

test("a duration is read whether or not it is quoted", () => {
  expect([1200.5, "1200.5", " 1.2005e3 ", null].map(durationOf)).toEqual([1200.5, 1200.5, 1200.5, null]);
});

test.for(["1,200.5", "1.2s", "", "1e999", true, {}, -1])("a duration of %j is refused by name", (value) => {
  expect(() => durationOf(value)).toThrow("metrics.duration_ms: ");
});
