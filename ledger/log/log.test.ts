import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { WrittenLog } from "../../test/support/written-log.js";
import { tilePath } from "./layout.js";
import type { Log } from "./log.js";
import { openLog } from "./open.js";

/** The first 801 entries are in tiles, and 600 more are only in the journal. */
async function writtenHome() {
  const folder = mkdtempSync(join(tmpdir(), "ledger-log-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const written = await WrittenLog.open(folder);
  for (let action = 0; action < 400; action += 1) written.action(`stored${action}`);
  await (await written.commit()).store.writeBehind();
  for (let action = 0; action < 300; action += 1) written.action(`journaled${action}`);
  return (await written.commit()).store.home;
}

async function readByTile(log: Log, start: number, end: number) {
  const entries = [];
  for await (const tile of log.entriesByTile(start, end)) entries.push(...tile);
  return entries;
}

test("reading a tile at a time gives the same entries, wherever the run begins and ends", async () => {
  const home = await writtenHome();
  expect(openLog(home).storedSize).toBe(801);
  const places = [0, 1, 256, 300, 768, 801, 1100, 1401];
  const bytesOf = (entries: Iterable<{ index: number; bytes: Uint8Array }>) =>
    Array.from(entries, ({ index, bytes }) => `${index} ${Buffer.from(bytes).toString("base64")}`);
  for (const start of places)
    for (const end of places.filter((place) => place >= start))
      expect(bytesOf(await readByTile(openLog(home).log, start, end))).toEqual(
        bytesOf(openLog(home).log.entries(start, end)),
      );
});

test.for(["entries", 0] as const)("reading a tile at a time refuses a changed tile of level %s", async (level) => {
  const home = await writtenHome();
  const name = tilePath(level, 1, 256);
  const bytes = readFileSync(join(home.log, name));
  bytes[bytes.length - 1]! ^= 1;
  writeFileSync(join(home.log, name), bytes);
  await expect(readByTile(openLog(home).log, 0, 1401)).rejects.toMatchObject({
    code: "tampered",
    message: expect.stringContaining(name),
  });
});
