import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LedgerError } from "../../../proto/errors.js";
import { decodeSubmission, encodeSubmission } from "../../../proto/frame.js";
import { refused } from "../../../proto/receipt.js";
import { SpoolDrain } from "./drain.js";
import { sendingFrames } from "./frames.js";
import type { SendFrame } from "./socket.js";
import { Spool } from "./spool.js";

test("a spool larger than a lease's rate empties in order, past a damaged item", async () => {
  const spool = new Spool(mkdtempSync(join(tmpdir(), "ledger-outbox-")));
  onTestFinished(() => rmSync(spool.folder, { recursive: true }));
  const add = (...numbers: number[]) => {
    const events = numbers.map((number) => ({ bytes: Uint8Array.of(number) }));
    return spool.add("events", "a", events.length, encodeSubmission({ agent: "a", channel: "api", events }));
  };
  add(1, 2, 3, 4, 5);
  writeFileSync(join(spool.folder, add(0)), "damaged");
  add(6, 7);

  const logged: unknown[] = [];
  const twoAtATime: SendFrame = async ({ events }) => ({
    checkpoint: "",
    results: events.map(({ bytes }, place) =>
      place < 2 ? { status: 201, index: logged.push(bytes[0]) } : refused(new LedgerError("rate_limited", "")),
    ),
  });
  const refusals: string[] = [];
  const drain = new SpoolDrain(spool, { logGap: async (_, cause) => refusals.push(cause) }).handle(
    "events",
    sendingFrames(spool, {
      open: ({ body }) => decodeSubmission(body),
      send: async (frame) => (await twoAtATime(frame)).results,
      onRefusal: ({ code }) => refusals.push(code),
    }),
  );
  for (let pass = 0; pass < 4; pass += 1) await drain.flush().catch(() => {});
  expect([logged, refusals, spool.names()]).toEqual([[1, 2, 3, 4, 5, 6, 7], ["unreadable"], []]);
});
