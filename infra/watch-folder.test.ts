import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { watchFolder } from "./watch-folder.js";

test("a folder is still watched after it is deleted and made again", async ({ onTestFinished }) => {
  const folder = mkdtempSync(join(tmpdir(), "watched-"));
  const heard: (string | undefined)[] = [];
  const stop = watchFolder(folder, (name) => heard.push(name));
  onTestFinished(() => {
    stop();
    rmSync(folder, { recursive: true });
  });
  writeFileSync(join(folder, "first"), "");
  await expect.poll(() => heard).toContain("first");
  rmSync(folder, { recursive: true });
  mkdirSync(folder);
  await expect.poll(() => heard).toContain(undefined);
  writeFileSync(join(folder, "second"), "");
  await expect.poll(() => heard).toContain("second");
});
