import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { filesHolding } from "../../../test/support/hooks.js";
import { scratchFolder, TestRepository } from "../../../test/support/repository.js";
import { changeLimits } from "./limits.js";
import { type Findings, type Window, WorkingTree } from "./working-tree.js";

const usual = { "a.txt": "a\n", "src/b.txt": "b\n", ".gitignore": "*.log\n" };
const anyWindow = (more: Partial<Window> = {}): Window => ({
  reaches: () => true,
  names: () => false,
  usesStash: false,
  ...more,
});
const brief = ({ changes }: Findings) => changes.map(({ by, path }) => `${by} ${path}`).sort();

function observed(files: Record<string, string> | null = usual, flags = "") {
  const folder = scratchFolder();
  const repository = TestRepository.init(join(folder, "project"), files ?? undefined, flags);
  const scratch = join(folder, "scratch");
  const tree = new WorkingTree(repository.root, scratch, async () => []);
  /** Runs a script as one call. */
  const call = async (script: string | (() => void), window = anyWindow()) => {
    const earlier = await tree.open(window);
    if (typeof script === "string") repository.sh(script);
    else script();
    const found = await tree.close(window, "ran");
    return { ...found, brief: brief(found), earlier: brief(earlier), fault: window.fault };
  };
  return { folder, scratch, repository, tree, call };
}

test.for(["", "--object-format=sha256"])("a call's changes have git's own ids, before and after %s", async (flags) => {
  const { repository, call } = observed(usual, flags);
  const [a, b] = [repository.idOf("a.txt"), repository.idOf("src/b.txt")];
  const first = await call(
    "echo more >> a.txt; rm src/b.txt; mkdir -p n/m; echo c > n/m/c; echo x > x.log; touch .gitignore",
  );
  const edited = repository.idOf("a.txt");
  expect(first.changes).toMatchObject([
    { path: "a.txt", before: a, after: edited, by: "call" },
    { path: "src/b.txt", before: b, after: undefined },
    { path: "n/m/c", before: undefined, after: repository.idOf("n/m/c") },
  ]);
  expect((await call("echo again >> a.txt")).changes).toMatchObject([
    { before: edited, after: repository.idOf("a.txt") },
  ]);
  expect((await call("git add -A")).brief).toEqual([]);
});

test("an edit that keeps a file's size and time is seen, and so is one that the index hides", async () => {
  const { repository, call } = observed();
  repository.sh("git update-index --assume-unchanged src/b.txt; git update-index --skip-worktree .gitignore");
  const script =
    "cp -p a.txt ../old; echo z > a.txt; touch -r ../old a.txt; echo z > src/b.txt; echo '#' >> .gitignore";
  expect((await call(script)).brief).toEqual(["call .gitignore", "call a.txt", "call src/b.txt"]);
});

test("what changes between calls is nobody's, and what changes under two calls is shared", async () => {
  const { repository, tree, call } = observed();
  await call("true");
  repository.write({ "a.txt": "a person's\n" });
  expect(await call("true")).toMatchObject({ earlier: ["outside a.txt"], brief: [] });

  const [long, short] = [anyWindow(), anyWindow()];
  await tree.open(long);
  repository.write({ alone: "1" });
  await tree.open(short);
  repository.write({ both: "2" });
  expect((await tree.close(short, "ran")).changes).toMatchObject([{ path: "both", shared: true }]);
  expect((await tree.close(long, "ran")).changes).toMatchObject([
    { path: "alone", shared: false },
    { path: "both", shared: true },
  ]);
});

test("a tool that edits one file is given no other, and a call that never ran is given none", async () => {
  const { repository, tree, call } = observed();
  const edit = anyWindow({ reaches: (path) => path === "a.txt" });
  expect((await call("echo 1 > a.txt; echo 2 > other", edit)).brief).toEqual(["call a.txt", "outside other"]);
  const refused = anyWindow();
  await tree.open(refused);
  repository.write({ other: "3" });
  expect(brief(await tree.close(refused, "never_ran"))).toEqual(["outside other"]);
});

test("content from a merge, a checkout or a stash is git's, and content that the call commits is its own", async () => {
  const { repository, call } = observed();
  repository.sh(
    "git checkout -qb theirs; echo theirs > a.txt; echo new > new; git add -A; git commit -qm x; git checkout -q main",
  );
  expect((await call("git merge -q theirs; echo own > own")).brief).toEqual(["call own", "git a.txt", "git new"]);
  const committed = await call("echo mine > a.txt; git commit -qam 'My change'");
  expect(committed.brief).toEqual(["call a.txt"]);
  expect(committed.commits).toEqual([{ id: repository.sh("git rev-parse HEAD"), subject: "My change" }]);
  repository.write({ "a.txt": "a person's\n" });
  expect((await call("git stash -q", anyWindow({ usesStash: true }))).brief).toEqual(["git a.txt"]);
  expect((await call("git stash pop -q", anyWindow({ usesStash: true }))).brief).toEqual(["git a.txt"]);
});

test("a repository with no commits is observed", async () => {
  const { call } = observed(null);
  expect((await call("echo 1 > first")).changes).toMatchObject([{ path: "first", by: "call", anchors: [] }]);
});

test("a linked worktree is observed", async () => {
  const { repository, folder, scratch } = observed();
  repository.sh("git worktree add -q ../linked");
  const [tree, window] = [new WorkingTree(join(folder, "linked"), scratch, async () => []), anyWindow()];
  await tree.open(window);
  repository.sh("cd ../linked; echo 1 > a.txt");
  const anchors = [repository.sh("git rev-parse --short=12 HEAD")];
  expect((await tree.close(window, "ran")).changes).toMatchObject([{ path: "a.txt", anchors }]);
});

test("odd names are kept, a link is never followed, and a pipe is never opened", async () => {
  const { repository, folder, call } = observed();
  writeFileSync(join(folder, "b.txt"), "outside the project");
  const names = ["-rf", "with space", "line\nbreak", 'quo"te', "naïve 日本", "*", ":(top)x"];
  const odd = await call(() => repository.write(Object.fromEntries(names.map((name) => [name, "x"]))));
  expect(odd.brief).toEqual(names.map((name) => `call ${name}`).sort());
  const linked = await call("ln -s ../b.txt link; rm -r src; ln -s .. src; rm a.txt; mkfifo a.txt");
  const idOfText = (text: string) => repository.sh(`printf %s '${text}' | git hash-object --stdin`);
  expect(Object.fromEntries(linked.changes.map(({ path, after }) => [path, after ?? "gone"]))).toEqual({
    link: idOfText("../b.txt"),
    src: idOfText(".."),
    "src/b.txt": "gone",
    "a.txt": "gone",
  });
});

test("a huge file is recorded without an id, and a repository inside another is left to its own scan", async () => {
  const { call } = observed();
  const found = await call(
    `dd if=/dev/zero of=huge bs=1 count=1 seek=${changeLimits.fileBytes}; git init -q in; echo 1 > in/x`,
  );
  expect(found).toMatchObject({ changes: [{ path: "huge", after: "unread" }], fault: undefined });
  expect((await call("true")).brief).toEqual([]);
});

test("a file with CRLF also gets the id that git stores it under", async () => {
  const { repository, call } = observed({ ".gitattributes": "* text=auto\n" });
  const { changes } = await call(() => repository.write({ "dos.txt": "one\r\ntwo\r\n" }));
  expect(changes[0]?.alike).toEqual([repository.sh(`git rev-parse ${repository.commit()}:dos.txt`)]);
});

test("no program that a configuration names is run, the repository is not written, and no content is kept", async () => {
  const { repository, folder, scratch, call } = observed({ ...usual, ".gitattributes": "* filter=x diff=x\n" });
  const program = `touch ${join(folder, "ran")}`;
  for (const name of [
    "core.fsmonitor",
    "filter.x.clean",
    "filter.x.process",
    "diff.x.textconv",
    "diff.external",
    "core.pager",
  ])
    repository.sh(`git config ${name} '${program}'`);
  const state = () => repository.sh("find .git -type f | sort | xargs cksum");
  const before = state();
  expect((await call("echo zebra-content > a.txt; echo 1 > zebra-name; touch src/b.txt")).brief).toHaveLength(2);
  expect([existsSync(join(folder, "ran")), state()]).toEqual([false, before]);
  expect([readdirSync(scratch), filesHolding(scratch, "zebra")]).toEqual([["sha1"], []]);
  // The same configuration does run for git itself.
  repository.sh("git status >/dev/null 2>&1 || true");
  expect(existsSync(join(folder, "ran"))).toBe(true);
});

test("a broken configuration hides nothing", async () => {
  const { repository, call } = observed();
  repository.write({ ".git/config": "[[[" });
  expect((await call("echo 1 > a.txt")).brief).toEqual(["call a.txt"]);
});

test("a scan that fails is a fault of every call that was open, and the next call is observed again", async () => {
  const { repository, tree, call } = observed();
  const long = anyWindow();
  await tree.open(long);
  expect((await call("cp .git/index ../index; echo junk > .git/index")).fault).toBe("git_failed");
  repository.sh("cp ../index .git/index");
  await tree.close(long, "ran");
  expect(long.fault).toBe("git_failed");
  expect(await call("echo 1 > a.txt")).toMatchObject({ brief: ["call a.txt"], fault: undefined });
});

test("a file that git stops ignoring is not new", async () => {
  const { call } = observed({ ...usual, "old.log": "old" });
  await sleep(2100);
  expect((await call("echo > .gitignore")).brief).toEqual(["call .gitignore"]);
});
