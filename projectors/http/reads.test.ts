import { expect, test } from "vitest";
import { ReadLog } from "./reads.js";

const lease = (id: string): any => ({ id, agent: "dana" });
const read = (...sessionIds: string[]) => ({ what: "details", via: "watch", sessionIds, actionIds: [] }) as const;

test("a read that cannot be logged is refused, even to one who asks meanwhile, and is tried again", async () => {
  let isDown = true;
  const logged: any[] = [];
  const reads = new ReadLog(async ({ record }) => {
    if (isDown) throw new Error("no receipt");
    logged.push(JSON.parse(record!.body!));
  });
  const both = await Promise.allSettled([reads.note(lease("a"), read("s1")), reads.note(lease("a"), read("s1"))]);
  expect(both.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  isDown = false;
  await reads.note(lease("a"), read("s1"));
  await reads.note(lease("a"), read("s1", "s2"));
  await reads.note(lease("b"), read("s1"));
  expect(logged.map(({ leaseId, sessionIds }) => `${leaseId} ${sessionIds}`)).toEqual(["a s1", "a s2", "b s1"]);
});

test("a read of many sessions names them all, in records that the log can take", async () => {
  const bodies: string[] = [];
  const ids = Array.from({ length: 2000 }, (_, number) => String(number).padStart(160, "s"));
  await new ReadLog(async ({ record }) => void bodies.push(record!.body!)).note(lease("a"), read(...ids));
  expect(bodies.flatMap((body) => JSON.parse(body).sessionIds)).toEqual(ids);
  expect(Math.max(...bodies.map(({ length }) => length))).toBeLessThan(60_000);
});
