import fs, { mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { locateHome } from "../../infra/home.js";
import { encodeEvent } from "../../proto/event.js";
import { WrittenLog } from "../../test/support/written-log.js";
import { openEvidence } from "../evidence.js";
import { native } from "../keys/native.js";
import { checkInclusion, leafHash } from "../proofs/merkle.js";
import { maxUnstoredBytes } from "./store.js";

async function newWriter() {
  const home = locateHome(mkdtempSync(join(tmpdir(), "ledger-store-")));
  onTestFinished(() => rmSync(home.root, { recursive: true }));

  async function reopen() {
    const written = await WrittenLog.open(home.root);
    async function commit(from: any, events: any[]) {
      const encoded = events.map((event) => ({ bytes: encodeEvent(event) }));
      const results = written.sequencer.accept({ ...from, events: encoded });
      await written.commit();
      return results;
    }
    return { store: written.store, commit, send: (events: any[]) => commit({ agent: "a", channel: "api" }, events) };
  }
  return { home, reopen, ...(await reopen()) };
}

const request = (number: number) => ({
  id: `e${number}`,
  kind: "tool",
  phase: "requested",
  actionId: `act${number % 35_000}`,
  sessionId: `s${number % 7}`,
});
const requests = (start: number, end: number) =>
  Array.from({ length: end - start }, (_, place) => request(start + place));

test("a reader proves and finds every entry, across tiles, merged segments and the journal", async () => {
  const { home, store, send } = await newWriter();
  for (let start = 0; start < 70_000; start += 10_000) {
    await send(requests(start, start + 10_000));
    await store.writeBehind();
  }
  await send(requests(70_000, 70_300));

  const { log, checkpoint, find, manifest, storedSize } = openEvidence(home);
  expect([storedSize, checkpoint.size]).toEqual([70_001, 70_301]);
  expect(manifest?.segments.map(({ count }) => count)).toEqual([65_536, 4096]);
  for (const index of [0, 255, 256, 65_535, 65_536, 70_000, 70_300]) {
    expect(
      checkInclusion(
        native,
        leafHash(native, log.leaf(index)),
        index,
        log.inclusionProof(index, checkpoint.size),
        checkpoint,
      ),
    ).toBe(true);
  }
  expect(find.action("act7").map(({ index }) => index)).toEqual([8, 35_008, 70_008]);
  expect([...find.session("s3")]).toHaveLength(10_043);
  expect(find.bypassed).toBe(false);
});

test("a repeat gets its original index after a restart, even with a damaged index", async () => {
  const { home, store, send, reopen } = await newWriter();
  await send(requests(0, 5000));
  await store.close();
  const segment = join(home.index, readdirSync(home.index)[0]!);
  const sound = readFileSync(segment);
  writeFileSync(segment, Buffer.alloc(sound.length));

  const results = await (await reopen()).send([
    request(3),
    request(4999),
    request(5000),
    { ...request(3), name: "other" },
  ]);
  expect(results).toMatchObject([
    { status: 200, index: 4 },
    { status: 200, index: 5000 },
    { status: 201, index: 5001 },
    { status: 409 },
  ]);
  expect(readFileSync(segment).equals(sound)).toBe(true);
});

test("a commit that was fsynced but never signed is taken up, and a torn one is dropped", async () => {
  const { home, send, reopen } = await newWriter();
  const published = join(home.keys, "checkpoint");
  const signedBefore = readFileSync(published);
  await send(requests(0, 3));
  await send([{ ...request(3), name: "torn here" }]);
  writeFileSync(published, signedBefore);
  const journal = join(home.journal, readdirSync(home.journal)[0]!);
  truncateSync(journal, readFileSync(journal).indexOf("torn here"));

  expect(openEvidence(home).checkpoint.size).toBe(1);
  expect((await reopen()).store.checkpoint.size).toBe(4);
});

test("a journal that has lost a signed entry is a rollback, and is left as it is", async () => {
  const { home, send, reopen } = await newWriter();
  await send([{ ...request(0), name: "cut here" }]);
  const journal = join(home.journal, readdirSync(home.journal)[0]!);
  truncateSync(journal, readFileSync(journal).indexOf("cut here"));
  await expect(reopen()).rejects.toMatchObject({ code: "rollback" });
  expect(readdirSync(home.journal)).toHaveLength(1);
});

/** The folders that are fsynced and the files that are removed from here on, in order. */
function watchFolders(): string[] {
  const calls: string[] = [];
  for (const name of ["open", "unlink"] as const) {
    const real: any = fs.promises[name];
    const spy = vi.spyOn(fs.promises, name).mockImplementation((path: any, ...rest: any[]) => {
      calls.push(`${name === "open" ? "sync" : name} ${path}`);
      return real(path, ...rest);
    });
    onTestFinished(() => spy.mockRestore());
  }
  return calls;
}

test("tile folders that a crashed writer made are fsynced into their parents", async () => {
  const { home, store } = await newWriter();
  for (const level of ["entries", "0"]) fs.mkdirSync(join(home.log, "tile", level, "000.p"), { recursive: true });
  const calls = watchFolders();
  await store.writeBehind();
  const parents = ["tile/entries", "tile/0", "tile"].map((folder) => `sync ${join(home.log, folder)}`);
  expect(calls).toEqual(expect.arrayContaining(parents));
});

test("a new writer makes log/checkpoint durable before it removes the journal", async () => {
  const { home, store, reopen } = await newWriter();
  await store.writeBehind();
  const journal = join(home.journal, readdirSync(home.journal)[0]!);
  const calls = watchFolders();
  await reopen();
  const wanted = [`sync ${home.log}`, `unlink ${journal}`];
  expect(calls.filter((call) => wanted.includes(call))).toEqual(wanted);
});

test("a commit waits for the tiles when they are too far behind, so the journal stays bounded", async () => {
  const { home, commit } = await newWriter();
  const record = { type: "filler", body: "x".repeat(30_000) };
  const journalBytes = () =>
    readdirSync(home.journal).reduce((bytes, name) => bytes + fs.statSync(join(home.journal, name)).size, 0);
  const sizes = [];
  // Nothing else writes tiles here. Each round adds about 3 MB.
  for (let round = 0; round < 16; round += 1) {
    const events = Array.from({ length: 100 }, (_, place) => ({
      id: `r${round}.${place}`,
      kind: "system",
      phase: "note",
      record,
    }));
    await commit({ agent: "_ledger", channel: "ledger" }, events);
    sizes.push(journalBytes());
  }
  expect(Math.max(...sizes)).toBeGreaterThan(maxUnstoredBytes);
  expect(Math.max(...sizes)).toBeLessThan(maxUnstoredBytes + 4_000_000);
  expect(openEvidence(home).checkpoint.size).toBe(1601);
});
