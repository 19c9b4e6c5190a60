import fc from "fast-check";
import { expect, test } from "vitest";
import { encodingIn, haystackOf } from "./search.js";

const secret = "key_Zx9/+q?~>7 Lm=Pw0aB3dE6";
const find = (value: unknown) => encodingIn(haystackOf(value), secret);
const encoded = (text: string, encoding: BufferEncoding) => Buffer.from(text).toString(encoding);

test.each([
  ["plain", `token=${secret};`],
  ["url", encodeURIComponent(secret)],
  ["url", new URLSearchParams({ key: secret }).toString()],
  ["url", `100% ${encoded(secret, "hex").replace(/../g, "%$&")}`],
  ["base64", encodeURIComponent(encoded(`ab${secret}`, "base64"))],
  ["base64", encoded(`${"x".repeat(50)}${secret}`, "base64").replace(/.{76}/g, "$&\r\n")],
  ["hex", encoded(secret, "hex").toUpperCase().replace(/../g, "$& ")],
])("a secret is found as %s in %j", (encoding, text) => {
  expect(find(text)).toBe(encoding);
});

test("a secret is found at any offset of a longer base64 text, and never once a character of it differs", () => {
  const around = fc.tuple(fc.string(), fc.string(), fc.constantFrom("base64" as const, "base64url" as const));
  fc.assert(
    fc.property(around, ([before, after, encoding]) => {
      expect(find(encoded(before + secret + after, encoding))).toBe("base64");
      expect(find(encoded(before + secret.replace("Zx9", "Zx8") + after, encoding))).toBeUndefined();
    }),
    { seed: 1 },
  );
});

test("a secret is found in keys, bytes, collections, cycles and at any depth", () => {
  const circular: any = { secret };
  circular.self = circular;
  let deep: unknown = secret;
  for (let level = 0; level < 50_000; level += 1) deep = [deep];
  const throwing = {
    get broken() {
      throw new Error("no");
    },
  };
  const values = [{ [secret]: 1 }, Buffer.from(secret), new Map([[1, secret]]), circular, deep, [throwing, secret]];
  expect(values.map(find)).toEqual(values.map(() => "plain"));
});
