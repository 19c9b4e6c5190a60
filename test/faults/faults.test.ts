// The campaign's short form. `npm run faults` runs all of it.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "vitest";
import { run } from "../support/ledger.js";
import { needProgram } from "../support/outside.js";

async function campaign(flags: string) {
  // A failed round keeps its files, and two of these are meant to fail.
  const scratch = mkdtempSync(join(tmpdir(), "ledger-test-"));
  const script = join(import.meta.dirname, "run.mjs");
  const { code, stdout, stderr } = await run(process.execPath, [script, ...flags.split(" ")], {
    env: { TMPDIR: scratch },
  });
  rmSync(scratch, { recursive: true, force: true });
  return { code, output: stdout + stderr };
}

const slow = { timeout: 400_000, concurrent: true };

test("one fault of each kind on one machine loses nothing", slow, async ({ expect }) => {
  const { code, output } = await campaign("--on machine --each 1");
  expect(output).toContain("9 of 9 faults held, and 0 checks failed");
  expect(code).toBe(0);
});

test("a cluster neither forks nor loses when a leader wakes, or the power goes", slow, async ({ expect }) => {
  const { code, output } = await campaign("--on cluster --each 1 --only wake-unaware-leader lose-power");
  expect(output).toContain("2 of 2 faults held, and 0 checks failed");
  expect(code).toBe(0);
});

test("an edge loses no decision to a kill, a partition or a full disk", slow, async (context) => {
  needProgram(context, "unshare");
  const { code, output } = await campaign("--on team --each 1 --only kill-edge partition-edges fill-edge-disk");
  context.expect(output).toContain("3 of 3 faults held, and 0 checks failed");
  context.expect(code).toBe(0);
});

test("without the journal's fsync, a power loss is caught losing receipts", slow, async ({ expect }) => {
  const { code, output } = await campaign("--without fsync");
  expect(output).toMatch(/^violated machine lose-power .*: (lost|forked): /m);
  expect(code).toBe(1);
});

test("without the fence, a woken leader is caught forking the log", slow, async ({ expect }) => {
  const { code, output } = await campaign("--without fence");
  expect(output).toMatch(/^violated cluster wake-unaware-leader .*: forked: /m);
  expect(code).toBe(1);
});
