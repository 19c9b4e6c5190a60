import { expect, test } from "vitest";
import { parseDurationMillis, parseTimeMicros } from "./time.js";

const moment = Date.UTC(2026, 2, 1, 9, 30) * 1000;

test.for([
  "2026-03-01T09:30:00Z",
  "2026-03-01t09:30:00.000z",
  "2026-03-01 09:30:00+00:00",
  "2026-03-01T11:00:00+0130",
  "2026-03-01T04:30-05",
  "20260301T093000Z",
  "2026-03-01 09:30:00 UTC",
])("%s is one and the same moment", (text) => expect(parseTimeMicros(text, "required")).toBe(moment));

test("nanoseconds are cut to microseconds", () => {
  expect(parseTimeMicros("2026-03-01T09:30:00.123456789Z")).toBe(moment + 123_456);
});

test.for(["2026-02-30T00:00:00Z", "2026-03-01T24:30:00Z", "2026-03-01T09:30:00", "yesterday"])(
  "%s is no time with a zone",
  (text) => {
    expect(parseTimeMicros(text, "required")).toBeUndefined();
  },
);

test("a duration needs a unit and a length", () => {
  expect(["90s", "1.5h", "7d"].map(parseDurationMillis)).toEqual([90_000, 5_400_000, 604_800_000]);
  for (const text of ["30", "0m", "-1h", "soon"]) expect(() => parseDurationMillis(text)).toThrow("is not a duration");
});
