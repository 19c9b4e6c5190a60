import fc from "fast-check";
import { expect, test } from "vitest";
import { fromBase64, toBase64 } from "./base64.js";

test("bytes of any length are spelled as Node spells them, and read back", () => {
  for (const length of [0, 1, 2, 3, 4, 32, 8192, 8193, 20_000]) {
    const bytes = Uint8Array.from({ length }, (_, place) => place * 37 + length);
    expect(toBase64(bytes)).toBe(Buffer.from(bytes).toString("base64"));
    expect(fromBase64(toBase64(bytes))).toEqual(bytes);
  }
});

test("a text is read only if it is the one spelling of its bytes", () => {
  const texts = fc.string({ unit: fc.constantFrom(..."AAQQgwEB+/===-_ \néŁ"), maxLength: 8 });
  const examples = ["AA==", "AB==", "AAE=", "AAB=", "A===", "====", "AA=A", "AA==AAAA", "ŁAAA"].map(
    (text): [string] => [text],
  );
  fc.assert(
    fc.property(texts, (text) => {
      const lenient = Buffer.from(text, "base64");
      expect(fromBase64(text)).toEqual(lenient.toString("base64") === text ? new Uint8Array(lenient) : undefined);
    }),
    { numRuns: 3000, seed: 1, examples },
  );
});
