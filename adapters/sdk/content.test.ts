import { expect, test } from "vitest";
import { contentJson } from "./content.js";

test("values that JSON would write alike have texts of their own", () => {
  const values = [new Map([[1, 2]]), new Map([[1, 3]]), new Set([1]), Buffer.from("a"), Buffer.from("b"), /a/];
  const texts = [...values, new Error("a"), new Error("b"), 10n ** 30n, {}].map(contentJson);
  expect(new Set(texts).size).toBe(texts.length);
});

test("a circular, vast, much-shared or throwing value still has a short text", () => {
  const circular: any = {};
  circular.self = circular;
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  expect([circular, new Array(2 ** 31), proxy, () => 1].map(contentJson)).toEqual([
    '{"self":"[circular]"}',
    '"[too large]"',
    '"[unreadable]"',
    "null",
  ]);
  expect(contentJson(Buffer.alloc(1 << 24)).length).toBeLessThan(100);
  const shared = Array.from({ length: 60 }).reduce((inner) => [inner, inner], []);
  expect(contentJson(shared)).toContain("[too large]");
});
