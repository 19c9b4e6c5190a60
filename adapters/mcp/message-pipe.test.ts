import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { relay } from "./message-pipe.js";

const lines = [
  '\uFEFF{ "id": 12345678901234567890, "é": 1.0 }\r\n',
  "\n",
  "a log line\n",
  `"${"x".repeat(80)}"\n`,
  '[{"id":2},3]\n',
];
const stream = Buffer.concat([Buffer.from(lines.join("")), Buffer.from([0xff, 0x0a]), Buffer.from('{"id":3}')]);

test("every byte is relayed however the stream is cut, and what could not be read is reported", async () => {
  const cutsOf = fc.uniqueArray(fc.nat(stream.length)).map((cuts) => [0, ...cuts.sort((a, b) => a - b)]);
  await fc.assert(
    fc.asyncProperty(cutsOf, async (cuts) => {
      const [to, seen] = [new PassThrough(), [] as unknown[]];
      const tap = {
        see: (message: any) => void seen.push(message.é ?? message.id),
        missed: (cause: string) => seen.push(cause),
      };
      await relay(Readable.from(cuts.map((cut, place) => stream.subarray(cut, cuts[place + 1]))), to, tap, 64);
      expect(await buffer(to.end())).toEqual(stream);
      expect(seen).toEqual([1, "message_not_json", "message_too_large", 2, "message_not_json", 3]);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("a message that the tap throws on is still relayed", async () => {
  const [to, missed] = [new PassThrough(), [] as string[]];
  await relay(Readable.from([Buffer.from("{}\n")]), to, {
    see: () => Promise.reject(new Error("no")),
    missed: (cause) => missed.push(cause),
  });
  expect([String(await buffer(to.end())), missed]).toEqual(["{}\n", ["message_unreadable"]]);
});
