import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { needProgram } from "../../../test/support/outside.js";
import { invocationOf } from "./bubblewrap.js";
import { trailOf } from "./files/links.js";

function scratch(): string {
  const folder = realpathSync(mkdtempSync(`${tmpdir()}/ledger-test-`));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

function showing(paths: string[], folder = scratch()) {
  const mounts = paths.map((path) => ({ path, mode: "read" as const }));
  const links = ["/bin", "/lib", "/lib64"].flatMap((path) => trailOf(path)?.links ?? []);
  const setting = { folder, home: { standIn: "", path: "" }, cwd: "/", firstDescriptor: 3 };
  return invocationOf({ mounts, links, looseLinks: [], isWritable: () => false }, setting);
}

test("the kernel's settings are not writable, even where the tests run as root", (context) => {
  const program = needProgram(context, "bwrap");
  const { args, descriptors } = showing(["/usr"]);
  const script = "test -w /proc/sys/kernel/core_pattern; echo $?";
  const { stdout } = spawnSync(program, [...args, "sh", "-c", script], {
    stdio: ["ignore", "pipe", "inherit", ...descriptors],
  });
  for (const descriptor of descriptors) closeSync(descriptor);
  expect(`${stdout}`).toBe("1\n");
});

test("a folder that has become a link since it was judged is not mounted", (context) => {
  needProgram(context, "bwrap");
  const folder = scratch();
  symlinkSync(scratch(), `${folder}/swapped`);
  expect(() => showing([`${folder}/swapped`])).toThrow(/changed while the sandbox was being made/);
});
