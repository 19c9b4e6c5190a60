import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LedgerError } from "../../../proto/errors.js";
import { decodeEvent } from "../../../proto/event.js";
import { decodeSubmission, type Submission } from "../../../proto/frame.js";
import { refused } from "../../../proto/receipt.js";
import { Publisher } from "./publisher.js";
import { Spool, type SpoolItem } from "./spool.js";

const from = { agent: "a", channel: "api" } as const;
const note = (id: string) => ({ id, kind: "other", phase: "note" }) as const;
const idsOf = ({ events }: Submission) => events.map(({ bytes }) => decodeEvent(bytes).id);
const logged = ({ events }: Submission) => ({
  checkpoint: "signed",
  results: events.map((_, index) => ({ status: 201, index })),
});

function newSpool(): Spool {
  const spool = new Spool(mkdtempSync(join(tmpdir(), "ledger-spool-")));
  onTestFinished(() => rmSync(spool.folder, { recursive: true }));
  return spool;
}

const spooledIds = (spool: Spool) =>
  spool.names().flatMap((name) => idsOf(decodeSubmission((spool.read(name) as SpoolItem).body)));

test("events of one turn travel in one frame, and only those refused for now are sent again", async () => {
  const frames: string[][] = [];
  const firstResults = [
    { status: 201, index: 7 },
    ...(["event_conflict", "rate_limited"] as const).map((code) => refused(new LedgerError(code, ""))),
  ];
  const transport = async (frame: Submission) =>
    frames.push(idsOf(frame)) === 1 ? { checkpoint: "signed", results: firstResults } : logged(frame);
  const publisher = new Publisher({ from, transport, patienceMillis: 30_000 });
  const deliveries = await Promise.all(["e1", "e2", "e3"].map((id) => publisher.publish(note(id))));
  expect(frames).toEqual([["e1", "e2", "e3"], ["e3"]]);
  expect(deliveries).toMatchObject([
    { state: "logged", index: 7 },
    { state: "refused", status: 409 },
    { state: "logged" },
  ]);
});

test("nothing is sent ahead of the spool, even by a later process", async () => {
  const spool = newSpool();
  const away = new Publisher({
    from,
    spool,
    patienceMillis: 0,
    transport: () => Promise.reject(new LedgerError("ledger_unavailable", "")),
  });
  expect(await away.publish(note("e1"))).toEqual({ state: "spooled" });

  const later = new Publisher({ from, spool, transport: async (frame) => logged(frame) });
  expect(await later.publish(note("e2"))).toEqual({ state: "spooled" });
  expect(spooledIds(spool)).toEqual(["e1", "e2"]);
  expect(await later.flush(0)).toBe(false);

  for (const name of spool.names()) spool.remove(name);
  expect(await later.publish(note("e3"))).toMatchObject({ state: "logged" });
});

test("an exit spools the frame in flight before what waits behind it", async () => {
  const spool = newSpool();
  const publisher = await new Promise<Publisher>((inFlight) => {
    const hung: Publisher = new Publisher({ from, spool, transport: () => new Promise(() => inFlight(hung)) });
    void hung.publish(note("e1"));
  });
  void publisher.publish(note("e2"));
  publisher.spoolNow();
  expect(spooledIds(spool)).toEqual(["e1", "e2"]);
});
