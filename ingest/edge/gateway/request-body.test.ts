import { tmpdir } from "node:os";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { HeldBody, roomIn } from "./held-body.js";
import { examineBody } from "./request-body.js";

async function examine(text: string, stepBytes = 65_536) {
  const [body, bytes] = [new HeldBody(roomIn(tmpdir())), Buffer.from(text)];
  for (let at = 0; at < bytes.length; at += stepBytes) await body.add(bytes.subarray(at, at + stepBytes));
  return examineBody(body, undefined).finally(() => body.release());
}

test("the model is the one that JSON.parse finds, wherever the body is split", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],:é😀 m') });
  const value = fc.oneof(fc.jsonValue(), text, fc.record({ model: text }));
  await fc.assert(
    fc.asyncProperty(value, text, value, fc.integer({ min: 1, max: 9 }), async (before, model, after, stepBytes) => {
      const body = JSON.stringify({ before, model, after }, null, stepBytes % 2);
      expect(await examine(body, stepBytes)).toEqual({ size: Buffer.byteLength(body), model, isAmbiguous: false });
    }),
    { seed: 1, numRuns: 100 },
  );
});

test.for([
  '{"model":"a"',
  '{"model":"a"}{"model":"b"}',
  '{"model":"a",}',
  '{"model":"a", /* " */ "model":"b" /* " */}',
  `{"model":"a",'model':'b'}`,
  '{"model":"a","x":[}]}',
  '[{"model":"a"}]',
  '{"model":["a"]}',
  `{"model":"a","x":${"[".repeat(20_000)}${"]".repeat(20_000)}}`,
])("a body that is not plain JSON with a model names none (%#)", async (text) => {
  expect((await examine(text)).model).toBeUndefined();
});

test.for(['"mod\\u0065l":"b"', '"Model":"b"', '"model":{}'])("a second model, as in %s, is ambiguous", async (more) => {
  expect(await examine(`\ufeff{"model":"a",${more}}`)).toMatchObject({ isAmbiguous: true });
});

test("a body with no room in memory goes to disk, one with no room there is refused, and the room comes back", async () => {
  const room = { folder: tmpdir(), memory: 10, disk: 1024 * 1024 };
  const [first, second] = [new HeldBody(room), new HeldBody(room)];
  for (const step of ["a canary", " in a file"]) await first.add(Buffer.from(step));
  expect(`${await buffer(Readable.from(first.read()))}`).toBe("a canary in a file");
  await expect(second.add(Buffer.alloc(11))).rejects.toMatchObject({ code: "overloaded", status: 503 });
  for (const body of [first, second]) body.release();
  expect(room).toMatchObject({ memory: 10, disk: 1024 * 1024 });
});
