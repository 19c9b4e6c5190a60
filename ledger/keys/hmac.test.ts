import { createHmac } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hmac } from "./hmac.js";

test("it equals Node's HMAC for any key and any text, short or long", () => {
  const text = fc
    .tuple(fc.string({ unit: "binary" }), fc.constantFrom(1, 1, 300))
    .map(([part, times]) => part.repeat(times));
  const property = fc.property(
    fc.uint8Array({ maxLength: 80, size: "max" }),
    fc.string(),
    text,
    (key, prefix, data) => {
      expect(hmac(key, prefix, data, "base64url")).toBe(
        createHmac("sha256", key).update(prefix).update(data).digest("base64url"),
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});
