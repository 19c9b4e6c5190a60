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
  ["*.bücher.invalid", "https://a.BÜCHER.invalid", true],
  ["[0:0:0:0:0:0:0:1]", "http://[::1]", true],
  ["*:80", "http://api.invalid", true],
  ["*", "file:///notes.txt", false],
])("the rule for %s and the URL %s match: %s", (host, url, matches) => {
  expect(ruleFor([{ host, action: "allow" }], new URL(url)) !== undefined).toBe(matches);
});

test.each(["https://api.invalid", "api.invalid/upload", "*api.invalid", "api.*", "a.invalid b.invalid", ""])(
  "a deny of %j, which could never match, is an error and not a way through",
  (host) => {
    const rules = [
      { host, action: "deny" },
      { host: "*", action: "allow" },
    ] as const;
    expect(() => ruleFor(rules, new URL("https://api.invalid"))).toThrow("is not a host");
  },
);
