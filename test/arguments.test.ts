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
  [["verify", "--action", "a", "--action", "b"], /^usage: --action is given more than once/],
  [["export", "--all", "--out", "x", "--format", "html", "--format=bundle"], /^usage: --format is given more/],
  [["lease", "issue", "--agent", "a", "--agent", "b", "--scopes", "gateway:llm"], /^usage: --agent is given more/],
  [["--home", "one", "status", "--home", "two"], /^usage: --home is given more/],
  [["backup", "monday", "--out", "tuesday"], /^usage: the folder is named twice/],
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

test("a repeat that loses nothing is taken: the same value, or one more for a list", async () => {
  await ledger.lease("twice", "events:write", "--scopes", "evidence:read", "--agent", "twice");
  const [{ scopes }] = await ledger.sql(
    "SELECT body ->> '$.lease.scopes' AS scopes FROM records WHERE (body ->> '$.lease.agent') = 'twice'",
  );
  expect(JSON.parse(scopes).sort()).toEqual(["events:write", "evidence:read"]);
});

test("export takes several actions, in a bundle of version 2 that replays", async () => {
  const token = await ledger.lease("agent-b", "hook:observe");
  await ledger.postAep(
    token,
    ["a", "b", "c"].flatMap((id) => [aepEvent(id, "requested"), aepEvent(id, "completed")]),
  );
  await ledger.ok("export", "--action", "c", "--action", "a", "--action", "c", "--out", "two.jsonl");
  expect(await ledger.json("verify", "--bundle", "two.jsonl", "--replay")).toMatchObject({
    verdict: "verified",
    replayed: true,
    question: { type: "actions", actionIds: ["c", "a"] },
    actions: [{ actionId: "a" }, { actionId: "c" }],
  });
  const text = readFileSync(ledger.path("two.jsonl"), "utf8");
  writeFileSync(ledger.path("two.jsonl"), text.replace('"version":2', '"version":1'));
  expect((await ledger.json("verify", "--bundle", "two.jsonl")).reasons).toEqual(["tampered"]);

  await ledger.ok("export", "--action", "a", "--action", "a", "--out", "one.jsonl");
  expect(readFileSync(ledger.path("one.jsonl"), "utf8")).toContain('"version":1');
  const slip = await ledger.run(["export", "--action", "a", "--action", "typo", "--out", "slip.jsonl"]);
  expect(slip.stderr).toMatch(/^not_found: .*no action typo/);
});

test("an input that is broken JSON is said to be, and fails closed", async () => {
  const token = await ledger.lease("agent-a", "hook:observe");
  await ledger.postAep(token, aepEvent("listed", "requested", { action: { input: { command: "ls" } } }));
  const { code, stdout } = await ledger.run(["verify", "--action", "listed", "--input", "-"], {
    input: '{"command":"ls",}',
  });
  expect([code, stdout]).toEqual([1, expect.stringContaining("It is not valid JSON")]);
});
