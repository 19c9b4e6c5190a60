import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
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
