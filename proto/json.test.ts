import fc from "fast-check";
import { expect, test } from "vitest";
import { parseStrictJson } from "./json.js";

test("JSON without a repeated key parses as usual", () => {
  fc.assert(
    fc.property(fc.json({ maxDepth: 5 }), (text) => void expect(parseStrictJson(text)).toEqual(JSON.parse(text))),
    { seed: 1 },
  );
});

test.for(['{"a":1,"a":2}', '{"x":[{"a":":\\"","\\u0061":2}]}', '{"a":{"b":1},"b":"\\\\","a":0}'])(
  "%s is ambiguous",
  (text) => {
    expect(() => parseStrictJson(text)).toThrow('the key "a" appears twice');
  },
);

test("a syntax error never quotes the text", () => {
  expect(() => parseStrictJson("secret words")).toThrow(/^this is not valid JSON[^w]*$/);
});
