import fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor, redact } from "./redact.js";

const key = "made.up+Zq81LmX0pTr5Vw3NcY7bKd";
const text = (input: string, secrets: string[] = []) => redact(input, secrets).toString();
const pem = `-----BEGIN RSA PRIVATE KEY-----\n${"MIIEow+/x9\n".repeat(30)}-----END RSA PRIVATE KEY-----`;

function streamed(bytes: Buffer, cuts: number[]): Buffer {
  const redactor = new Redactor([key]);
  const edges = [0, ...cuts.toSorted((left, right) => left - right), bytes.length];
  const pieces = edges.slice(1).map((end, place) => redactor.write(bytes.subarray(edges[place], end)));
  return Buffer.concat([...pieces, redactor.end()]);
}

test.for([
  [`key sk-${"a1".repeat(20)}.`, "key [REDACTED]."],
  [`\x1b[32msk-${"a1".repeat(20)}`, "\x1b[32m[REDACTED]"],
  [`AKIA${"A1".repeat(8)} ghp_${"a".repeat(36)}`, "[REDACTED] [REDACTED]"],
  ["jwt eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.c2ln ok", "jwt [REDACTED] ok"],
  ["Authorization: Bearer abc.def", "Authorization: Bearer [REDACTED]"],
  ["DB_PASSWORD=hunter22 next", "DB_PASSWORD=[REDACTED] next"],
  ['password = "correct horse"', 'password = "[REDACTED]"'],
  ["postgres://app:s3cret@db/main", "postgres://app:[REDACTED]@db/main"],
  [`a\n${pem}\nb`, "a\n[REDACTED]\nb"],
  ["# secretlint-disable\ntoken=abcdef", "# secretlint-disable\ntoken=[REDACTED]"],
])("a secret is masked by its look: %j", ([input = "", expected]) => {
  expect(text(input)).toBe(expected);
});

test("ordinary text and settings are left alone", () => {
  const plain = '{"max_tokens":1024,"secret":true,"password":{"type":"string"},"q":"task-management-for-everyone é"}';
  expect(text(plain, ["test", key])).toBe(plain);
});

test("redacted JSON still parses, with secrets inside escaped text masked", () => {
  const content = `x\nsk-${"b".repeat(30)}\n{"api_key": "abcd1234"}\n${pem}\n`;
  expect(JSON.parse(text(JSON.stringify({ content }))).content).toBe(
    'x\n[REDACTED]\n{"api_key": "[REDACTED]"}\n[REDACTED]\n',
  );
});

test("a known secret is masked even when other text comes between its halves", () => {
  expect(text(`a ${key.slice(0, 15)}\nb ${key.slice(15)} c`, [key])).toBe("a [REDACTED]\nb [REDACTED] c");
});

test("a secret that a model spells out in small pieces is masked in each", () => {
  const events = (pieces: string[]) => pieces.map((piece) => `data: {"text":"${piece}"}\n\n`).join("");
  const said = events(["a made.", "up+Zq8", "1LmX0pTr5V", "w3NcY7bKd b pass", "word=hu", "nter22 c"]);
  expect(redact(said, [key], /(?<="text":")[^"]+/g).toString()).toBe(
    events(["a [REDACTED]", "[REDACTED]", "[REDACTED]", "[REDACTED] b pass", "word=[REDACTED]", "[REDACTED] c"]),
  );
});

test("a stream is redacted like the whole, wherever it is split", () => {
  const parts = [key, pem, "password=hunter22", "é€😀", "\n", "\r\n", "plain words", "x".repeat(20_000), "\0\xff"];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...parts), { maxLength: 12 }), fc.array(fc.nat()), (chosen, cuts) => {
      const bytes = Buffer.from(chosen.join(" "));
      const places = cuts.map((cut) => cut % (bytes.length + 1));
      expect(streamed(bytes, places).toString("latin1")).toBe(redact(bytes, [key]).toString("latin1"));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a secret that arrives a byte at a time is masked", () => {
  const bytes = Buffer.from(`one ${key} two\n${pem}\nthree`);
  expect(streamed(bytes, [...bytes.keys()]).toString()).toBe("one [REDACTED] two\n[REDACTED]\nthree");
});

test("secrets that overlap without end are masked in bounded memory", () => {
  const redactor = new Redactor([`key-${"a".repeat(20)}`]);
  const chunks = ["start\nb", ...Array(60).fill("a".repeat(4096)), "b end"];
  const pieces = [...chunks.map((chunk) => redactor.write(Buffer.from(chunk))), redactor.end()];
  expect([pieces.slice(0, 20).join(""), pieces.join("")]).toEqual(["start\nb", "start\nb[REDACTED]b end"]);
});

test("every byte value comes through unchanged", () => {
  const bytes = Buffer.from(Array.from({ length: 70_000 }, (_, place) => (place * 131) % 256));
  expect(streamed(bytes, [1, 999, 40_000]).equals(bytes)).toBe(true);
});
