import { expect, test } from "vitest";
import { ruleFor } from "./network.js";

test.each([
  ["api.invalid", "https://API.invalid./x", true],
  ["API.invalid", "http://api.invalid:8080", true],
  ["api.invalid", "https://api.invalid.other.invalid", false],
  ["api.invalid", "https://api.invalid@other.invalid", false],
  ["*.api.invalid", "https://a.b.api.invalid", true],
  ["*.api.invalid", "https://notapi.invalid", false],
  ["api.invalid:443", "https://api.invalid", true],
  ["api.invalid:443", "http://api.invalid", false],
  ["[::1]:81", "http://[::1]:81", true],
  ["*", "file:///notes.txt", false],
])("the rule for %s and the URL %s match: %s", (host, url, matches) => {
  expect(ruleFor([{ host, action: "allow" }], new URL(url)) !== undefined).toBe(matches);
});
