import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { WrittenLog } from "../../test/support/written-log.js";
import { openEvidence } from "../evidence.js";
import { selectEntries } from "./select.js";

test("an agent's range takes the strays of its actions, and no action that another agent requested", async () => {
  const folder = mkdtempSync(join(tmpdir(), "ledger-select-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const written = await WrittenLog.open(join(folder, "home"));
  await written
    .action("own") // Entries 1 and 2.
    .action("shared", ["requested"]) // 3
    .action("shared", ["requested", "completed"], "other") // 4 and 5
    .action("theirs", ["requested", "completed"], "other") // 6 and 7
    .action("shared", ["failed"], "stray") // 8
    .action("shared", ["completed"]) // 9
    .commit();
  const evidence = openEvidence(written.store.home);
  const selected = (agent: string, size = 10) => [...selectEntries(evidence, { type: "range", agent }, size)];
  expect(selected("worker")).toEqual([1, 2, 3, 8, 9]);
  expect(selected("worker", 8)).toEqual([1, 2, 3]);
  expect(selected("other")).toEqual([4, 5, 6, 7, 8]);
  expect(selected("stray")).toEqual([8]);
});
