import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { tryLock } from "./lock.js";

test("a lock has one holder at a time, even in a folder too deep for a socket's address", async () => {
  const scratch = mkdtempSync(join(tmpdir(), "ledger-lock-"));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const folder = join(scratch, "deep".repeat(40));
  mkdirSync(folder);

  const first = await tryLock(folder, "job");
  expect(first).toBeDefined();
  expect(await tryLock(folder, "job")).toBeUndefined();
  first?.release();
  const second = await tryLock(folder, "job");
  expect(second).toBeDefined();
  second?.release();
  expect(readdirSync(folder)).toEqual(["job.lock.2"]);
});

test("on macOS, a live holder that refuses connections keeps its lock, and a dead one does not", async () => {
  const folder = mkdtempSync(join(tmpdir(), "ledger-lock-"));
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  onTestFinished(() => {
    platform.mockRestore();
    rmSync(folder, { recursive: true });
  });
  expect(await tryLock(folder, "job")).toBeDefined();
  // A plain file refuses a connection, as a full backlog does there.
  rmSync(join(folder, "job.lock.1"));
  writeFileSync(join(folder, "job.lock.1"), "");
  expect(await tryLock(folder, "job")).toBeUndefined();

  writeFileSync(join(folder, "job.holder"), `${process.pid}\nThu Jan  1 00:00:00 1970`);
  const taken = await tryLock(folder, "job");
  expect(taken).toBeDefined();
  taken?.release();
  expect(await tryLock(folder, "job")).toBeDefined();
});
