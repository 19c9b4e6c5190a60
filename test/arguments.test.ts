// Paths and files as people give them.
import { execFileSync } from "node:child_process";
import { lstatSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { aepEvent, TestLedger } from "./support/ledger.js";

const ledger = new TestLedger();
beforeAll(async () => {
  await ledger.up();
  writeFileSync(ledger.path("file"), "");
  symlinkSync("home", ledger.path("alias"));
});
afterAll(() => ledger.dispose());

test("an output that is a link or a pipe is written through, and stays what it was", async () => {
  const proof = `${await ledger.ok("proof", "--index", "0")}\n`;
  writeFileSync(ledger.path("target"), "");
  symlinkSync("target", ledger.path("link"));
  execFileSync("mkfifo", [ledger.path("pipe")]);
  const piped = readFile(ledger.path("pipe"), "utf8");
  for (const out of ["link", "pipe"]) await ledger.ok("proof", "--index", "0", "--out", out);
  expect([lstatSync(ledger.path("link")).isSymbolicLink(), lstatSync(ledger.path("pipe")).isFIFO()]).toEqual([
    true,
    true,
  ]);
  expect([readFileSync(ledger.path("target"), "utf8"), await piped]).toEqual([proof, proof]);
});

test.for([
  [["export", "--all", "--out", "-"], /^usage: "-" is not a file's name/],
  [["export", "--all", "--out", "folder/"], /^usage: .*not a file's name/],
  [["export", "--all", "--out", "."], /^usage: .*not a file's name/],
  [["export", "--all", "--out", "x", "--with-content", "--with-content", "stdout"], /Choose one form/],
  [["lease", "issue", "--agent", "a", "--scopes", "gateway:llm", "--models", ""], /^usage: .*would allow nothing/],
  [["status", "--home", ""], /^usage: --home is empty/],
  [["status", "--home", "file"], /^home_invalid: .*is a file/],
  [["backup", "file"], /^file_unwritable: .*Name a folder/],
  [["backup", "alias/monday"], /^usage: .*is inside the home/],
  [["verify", "--bundle", "file", "--witness", "file"], /^usage: --witness gives no key/],
  [["restore", "nothing", "--home", "new"], /^not_found: "nothing" is not a backup/],
  [["verify", "--bundle", "file", "--key", "mistyped.key"], /^file_unreadable: cannot read mistyped.key/],
  [["verify", "--all", "--since-checkpoint", "file"], /^usage: file holds no checkpoint/],
  [["sql", "costs.sql"], /^usage: .*ledger sql - < costs.sql/],
  [["sql", "SELECT '😀😀😀éééé'\nFROM a b c\nWHERE\ntrue"], /^sql_invalid: syntax error at or near "c", on line 2\./],
  [["sql", "/* nothing */"], /^sql_invalid: the query is empty/],
] as const)("%j is refused with its cause", async ([args, message]) => {
  expect((await ledger.run([...args])).stderr).toMatch(message);
});

test("an input that is broken JSON is said to be, and fails closed", async () => {
  const token = await ledger.lease("agent-a", "hook:observe");
  await ledger.postAep(token, aepEvent("listed", "requested", { action: { input: { command: "ls" } } }));
  const { code, stdout } = await ledger.run(["verify", "--action", "listed", "--input", "-"], {
    input: '{"command":"ls",}',
  });
  expect([code, stdout]).toEqual([1, expect.stringContaining("It is not valid JSON")]);
});
