import { expect, test } from "vitest";
import { splitLines } from "./lines.js";

async function linesOf(chunks: Uint8Array[], limit = 100) {
  const lines = [];
  for await (const { number, text } of splitLines(chunks, limit)) lines.push([number, text]);
  return lines;
}

test("lines are the same wherever the bytes are cut", async () => {
  const bytes = Buffer.from("\ufeffé😀\r\n\r\n# note\n  two \rlast");
  for (let cut = 0; cut <= bytes.length; cut += 1) {
    expect(await linesOf([bytes.subarray(0, cut), bytes.subarray(cut)])).toEqual([
      [1, "é😀"],
      [4, "two"],
      [5, "last"],
    ]);
  }
});

test("a line over the limit is reported without its text, and the next is read", async () => {
  expect(await linesOf([Buffer.from("123456"), Buffer.from("789\nok")], 8)).toEqual([
    [1, undefined],
    [2, "ok"],
  ]);
});

test("broken UTF-8 reads the same wherever it is cut, and so does a character across two slices of a long chunk", async () => {
  const bytes = Buffer.from([0x61, 0xe2, 0x82, 0x62, 0xef, 0xbb, 0xbf, 0x63, 0xf0, 0x9f]);
  for (let cut = 0; cut <= bytes.length; cut += 1)
    expect(await linesOf([bytes.subarray(0, cut), bytes.subarray(cut)])).toEqual([[1, "a\ufffdb\ufeffc\ufffd"]]);
  const long = `a${"😀".repeat(40_000)}`;
  expect(await linesOf([Buffer.from(`${long}\r\nb`)], 100_000)).toEqual([
    [1, long],
    [2, "b"],
  ]);
});
