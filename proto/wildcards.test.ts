import { expect, test } from "vitest";
import { fitsStars } from "./wildcards.js";

test.for<[string, string, boolean]>([
  ["claude-sonnet[1m]", "claude-*[1m]", true],
  ["claude-sonnet1", "claude-*[1m]", false],
  ["gpt-5", "gpt-?", false],
  ["a.b.example.com", "*.example.com", true],
  ["example.com", "*.example.com", false],
  ["[::1]", "[::1]", true],
  ["", "*", true],
])("where only a star is special, %j fits %j: %s", ([name, pattern, expected]) => {
  expect(fitsStars(name, pattern)).toBe(expected);
});
