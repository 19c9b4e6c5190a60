import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { run } from "./support/ledger.js";
import { root } from "./support/outside.js";
import { PrintedIds } from "./support/printed-output.js";

test("the demo tells the README's story, touches no real home, and leaves nothing behind", async () => {
  const scratch = mkdtempSync(join(tmpdir(), "demo-"));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const [home, temporary] = [join(scratch, "home"), join(scratch, "tmp")];
  for (const folder of [home, temporary]) mkdirSync(folder);
  const elsewhere = { LEDGER_HOME: join(home, "ledger"), CLAUDE_CONFIG_DIR: join(home, "claude") };
  const env = { ...elsewhere, HOME: home, TMPDIR: temporary };

  const { code, stdout, stderr } = await run(process.execPath, [join(root, "examples/demo.mjs")], { env });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(
    /BLOCKED: .*secret_path.*secret-sent.*\$ ledger verify.*Record intact.*\$ ledger verify.*Record unreliable/s,
  );
  const [, sample = ""] = /^\$ ledger show\n(.+?)^```/ms.exec(readFileSync(join(root, "README.md"), "utf8")) ?? [];
  expect(sample).toContain("denied");
  expect(new PrintedIds().missingLine(sample.split("\n"), stdout), stdout).toBeUndefined();
  expect(readdirSync(scratch, { recursive: true }).sort()).toEqual(["home", "tmp"]);
});
