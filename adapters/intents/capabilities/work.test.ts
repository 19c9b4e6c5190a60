import { expect, test } from "vitest";
import { workCreate } from "./work.js";

test.each([
  "2026-03-01T23:30:00-05:00",
  "2026-03-01T23:30:00-0500",
  "2026-03-01 23:30:00-05",
  "2026-03-01T23:30-05:00",
])("work that is due at %s stays due on its own zone's day", (due) =>
  expect(workCreate.input.parse({ title: "Ship", due }).due).toBe("2026-03-01T23:30:00-05:00"),
);
