import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TestLedger } from "../support/ledger.js";
import { runScript } from "./driver.js";

test.for(["claude-code", "gemini-cli", "codex"] as const)("%s runs a scripted shell call", async (client) => {
  const ledger = TestLedger.forTest();
  const project = ledger.path("project");
  mkdirSync(project);
  const session = await runScript(
    client,
    { project, home: ledger.path("user") },
    { turns: [[{ shell: "touch ran" }]] },
  );
  expect(session.code, session.stderr).toBe(0);
  expect(existsSync(join(project, "ran"))).toBe(true);
});
