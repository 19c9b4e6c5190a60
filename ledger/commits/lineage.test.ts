import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder, TestRepository } from "../../test/support/repository.js";
import type { FileChange } from "./change.js";
import { Clone } from "./clone.js";
import { lineages } from "./lineage.js";
import { proveFile, type Recorded } from "./origin.js";

function history(files: Record<string, string> | null = { a: "a\n", b: "b\n" }) {
  const folder = scratchFolder();
  const repository = TestRepository.init(join(folder, "project"), files ?? undefined);
  const log: Recorded[] = [];
  /** Runs a script that changes one path, and records that as the edge would. Its name is its action and its session. */
  const agent = (name: string, path: string, script: string, more: Partial<FileChange> = {}, where = repository) => {
    const ask = (command: string) => where.sh(`${command} 2>/dev/null || true`) || undefined;
    const [before, staged] = [ask(`git hash-object ${path}`), ask(`git rev-parse -q --verify :${path}`)];
    const anchors = ask("git rev-list --abbrev-commit --abbrev=12 HEAD")?.split("\n") ?? [];
    where.sh(script);
    const change = {
      path,
      before,
      staged,
      after: ask(`git hash-object ${path}`),
      by: "call",
      anchors,
      ...more,
    } as const;
    log.push({ change, digest: name, note: { event: { actionId: name, sessionId: name.split(".")[0] } } as any });
  };
  /** Each file's origin, calls and caveats. */
  const proved = async (rev = "HEAD", root = repository.root) => {
    const clone = new Clone(root);
    const span = await clone.span(rev);
    const atPaths = new Map(span.files.map((file) => [file, log.filter(({ change }) => change.path === file.path)]));
    const behind = await lineages(atPaths, await clone.ancestry(span));
    const all = [...behind].map(([file, changes]) => proveFile({ ...file, changes: [] }, changes));
    return Object.fromEntries(all.map((one) => [one.path, [one.origin, ...one.actionIds, ...one.caveats].join(" ")]));
  };
  return { folder, repository, agent, proved };
}

test("a squash keeps each file's origin, with the branch gone", async () => {
  const { repository, agent, proved } = history({ a: "a\n", b: "b\n", gone: "x", own: "y" });
  repository.sh("git checkout -qb work");
  agent("one", "a", "echo 1 >> a");
  repository.commit();
  agent("two", "a", "echo 2 >> a");
  agent("three", "b", "echo 3 >> b");
  agent("four", "gone", "rm gone");
  repository.sh("echo person >> b; echo person > new; rm own");
  repository.commit();
  const expected = { a: "agent one two", b: "mixed three", gone: "agent four", new: "unrecorded", own: "unrecorded" };
  expect(await proved("main..work")).toEqual(expected);
  repository.sh("git checkout -q main; git merge -q --squash work; git commit -qm All; git branch -qD work");
  expect(await proved()).toEqual(expected);
});

test("a rebase that leaves the files alone keeps their origins, and a merge has its branch's", async () => {
  const { repository, agent, proved } = history();
  repository.sh("git checkout -qb work");
  agent("one", "a", "echo 1 >> a");
  agent("two", "new", "echo 2 > new");
  repository.sh("echo person >> new");
  repository.commit();
  repository.sh("git checkout -q main; echo later >> b; git commit -qam Later; git checkout -q work");
  const expected = { a: "agent one", new: "mixed two" };
  expect(await proved("main...work")).toEqual(expected);
  repository.sh("git rebase -q main");
  expect(await proved()).toEqual(expected);
  repository.sh("git checkout -q main; git merge -q --no-ff -m Merge work");
  expect(await proved()).toEqual(expected);
});

test("what an agent did before the parent, or after the commit, is not behind it", async () => {
  const { repository, agent, proved } = history();
  agent("old", "a", "echo 1 >> a");
  agent("older", "new", "echo 1 > new");
  repository.commit();
  repository.sh("rm new");
  repository.commit();
  const persons = repository.write({ a: "person\n", new: "person\n" }).commit();
  agent("after", "a", "echo other > a");
  agent("back", "a", "echo person > a");
  expect(await proved(persons)).toEqual({ a: "unrecorded", new: "unrecorded" });
});

test("the same path and content in another repository is not taken for this one's", async () => {
  const { folder, repository, agent, proved } = history();
  const other = TestRepository.init(join(folder, "other"), { a: "a\n", b: "b\n" });
  agent("there", "a", "echo 1 >> a", {}, other);
  repository.sh("echo 1 >> a");
  repository.commit();
  expect(await proved()).toEqual({ a: "unrecorded" });
});

test("work on another branch is left out where calls alone lead to the content", async () => {
  const { repository, agent, proved } = history();
  agent("elsewhere", "a", "echo 1 >> a");
  repository.sh("git checkout -q a");
  agent("here", "a", "echo 2 >> a");
  repository.commit();
  expect(await proved()).toEqual({ a: "agent here" });
});

test("a call that builds on a person's change says so, and rewriting content does not hide who first wrote it", async () => {
  const { repository, agent, proved } = history();
  repository.sh("echo person >> a");
  agent("one", "a", "echo 1 >> a");
  agent("first", "b", "echo 2 > b");
  repository.sh("git checkout -q b");
  agent("second", "b", "echo 2 > b");
  repository.commit();
  expect(await proved()).toEqual({ a: "agent one built_on_unrecorded", b: "agent first second" });
});

test("a change that may not be the call's, or has no id, is at most mixed", async () => {
  const { repository, agent, proved } = history();
  agent("lost", "a", "echo 1 >> a", { unsure: true });
  agent("huge", "b", "echo 1 >> b", { after: "unread" });
  repository.commit();
  expect(await proved()).toEqual({ a: "mixed lost call_unconfirmed", b: "mixed huge content_unread" });
});

test("a change of mode and a change of content are told apart", async () => {
  const { repository, agent, proved } = history();
  agent("text", "a", "echo 1 >> a");
  repository.sh("echo person >> b");
  agent("mode", "b", "chmod +x b");
  repository.commit();
  expect(await proved()).toEqual({ a: "agent text", b: "unrecorded" });
  repository.sh("chmod +x a");
  agent("back", "b", "chmod -x b");
  repository.commit();
  expect(await proved()).toEqual({ a: "unrecorded", b: "agent back" });
});

test("a first commit is traced, and a new repository's files are not another's", async () => {
  const { folder, repository, agent, proved } = history(null);
  agent("here.1", "a", "echo 1 > a");
  agent("here.2", "b", "echo 2 > b");
  agent("there", "c", "echo 3 > c", {}, TestRepository.init(join(folder, "other")));
  await expect(proved()).rejects.toThrow('this repository has no commit "HEAD"');
  repository.write({ b: "person", c: "person" }).commit();
  expect(await proved()).toEqual({ a: "agent here.1", b: "mixed here.2", c: "unrecorded" });
});

test("a submodule and odd names are listed, from a subfolder and from a bare clone", async () => {
  const { folder, repository, proved } = history({ "src/x": "x" });
  repository.write({ "line\nbreak 日本": "1" }).sh("git add -A");
  repository.sh(
    `git update-index --add --cacheinfo 160000,${"1".repeat(40)},lib; git commit -qm x; git clone -q --bare . ../bare`,
  );
  for (const root of [join(repository.root, "src"), join(folder, "bare")])
    expect(await proved("HEAD", root)).toEqual({ lib: "unrecorded submodule", "line\nbreak 日本": "unrecorded" });
});

test("reading a commit runs no program of the repository's, and writes nothing", async () => {
  const { folder, repository, agent, proved } = history({ a: "a\n", ".gitattributes": "* filter=x diff=x\n" });
  agent("one", "a", "echo 1 >> a");
  repository.commit();
  for (const name of [
    "core.fsmonitor",
    "filter.x.clean",
    "diff.x.textconv",
    "diff.external",
    "core.pager",
    "gpg.program",
  ])
    repository.sh(`git config ${name} 'touch ${folder}/ran'`);
  const state = () => repository.sh("find .. -type f | sort | xargs cksum");
  const before = state();
  expect([await proved(), state()]).toEqual([{ a: "agent one" }, before]);
});

test("a name that is no commit, an empty range and a shallow clone are refused with a remedy", async () => {
  const { folder, repository, proved } = history();
  repository.write({ a: "2" }).commit();
  for (const name of ["nope", "--all", "", "HEAD:a", "^HEAD", "nope..HEAD"])
    await expect(proved(name)).rejects.toThrow("has no commit");
  await expect(proved("HEAD..HEAD~")).rejects.toThrow("holds no commit");
  repository.sh('git clone -q --depth 1 "file://$PWD" ../shallow');
  await expect(proved("HEAD", join(folder, "shallow"))).rejects.toThrow(/lacks the parent.*--unshallow/);
  writeFileSync(join(folder, ".git"), "junk");
  await expect(proved("HEAD", folder)).rejects.toThrow("Run this in a clone");
});
