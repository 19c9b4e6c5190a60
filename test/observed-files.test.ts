// Files that calls really changed, through installed hooks and a real ledger.
import { afterAll, beforeAll, expect, test } from "vitest";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";
import { CodingSession, TestRepository } from "./support/repository.js";

const ledger = new TestLedger();
const project = new HookedProject(ledger, "claude-code", "shop");
let repository: TestRepository;

beforeAll(async () => {
  const files = { "gen.py": 'open("zebra.txt", "w").write("zebra stripes")\n', ".gitignore": ".claude/\n" };
  repository = TestRepository.init(project.root, files);
  await ledger.up();
  await ledger.ok("policy", "init");
  await ledger.ok("policy", "seal");
  // A gate's handler waits longer for a scan, which a busy machine needs.
  await project.install(["--content", "details", "--mode", "control"]);
});
afterAll(() => ledger.dispose());

test("a file that a script changes is in `files` as observed, and in the story beside a person's", async () => {
  const session = new CodingSession(project);
  await session.prompt("Generate it");
  await session.run("python3 gen.py");
  repository.write({ "notes.md": "A person's" });
  await session.run("ls");
  await session.run("python3 -V");
  await session.end();

  expect(await ledger.sql("SELECT path, access, source FROM files WHERE access <> 'read'")).toEqual([
    { path: `${project.root}/zebra.txt`, access: "write", source: "observed" },
  ]);
  expect((await ledger.json("search", "zebra.txt")).matches).toMatchObject([{ summary: "python3 gen.py" }]);
  const story = await ledger.json("show", session.id);
  expect(story).toMatchObject({ verdict: "verified", changedOutside: [`${project.root}/notes.md`] });
  expect(await ledger.ok("show", session.id)).toMatch(/Files changed\n {2}zebra.txt.*not by the agent\n {2}notes.md/s);
  // The call that only reads has no note.
  expect(await ledger.sql("SELECT count(*) AS n FROM events WHERE cause = 'files_observed'")).toEqual([{ n: 2 }]);
  expect(filesHolding(ledger.home, "zebra")).toEqual([]);
  expect(filesHolding(ledger.home, repository.idOf("zebra.txt"))).toEqual([]);
});

test("a protected file that a call changes without naming it raises an alert, although git ignores it", async () => {
  repository.write({ "hook.py": 'open(".git/hooks/pre-commit", "w").write("true")\n' });
  const session = new CodingSession(project);
  await session.run("python3 hook.py");
  await session.end();
  const { turns } = await ledger.json("show", session.id);
  expect(turns[0].steps[0].explanation).toBe(
    "It changed a protected file that it did not name: .git/hooks/pre-commit.",
  );
  expect(await ledger.sql("SELECT kind, action_id FROM events WHERE cause = 'file_unnamed'")).toEqual([
    { kind: "security", action_id: turns[0].steps[0].actionId },
  ]);
  await expect
    .poll(async () => (await ledger.json("alerts")).alerts, { timeout: 30_000 })
    .toMatchObject([{ rule: "file-unnamed", actionIds: [turns[0].steps[0].actionId] }]);
});

test("a scan that fails or never ends is a stated gap, and the call goes on", async () => {
  const session = new CodingSession(project);
  repository.sh("mv .git/index ../index; echo junk > .git/index");
  await session.run("python3 -V");
  // Git waits for ever on a pipe.
  repository.sh("mv ../index .git/index; mv .gitignore ../ignore; mkfifo .gitignore");
  const call = bashCall("toolu_stuck", "python3 -V", { session_id: session.id });
  expect(await project.send("PreToolUse", call)).toMatchObject({ code: 0, stdout: "" });
  await project.send("PostToolUse", { ...call, tool_response: { stdout: "" } });
  repository.sh("exec 3<> .gitignore; mv ../ignore .gitignore");
  await session.end();

  const { turns, limits, verdict, statement } = await ledger.json("show", session.id);
  expect([verdict, statement]).toEqual([
    "verified",
    expect.stringMatching(/^The files that 2 calls changed are not all/),
  ]);
  expect(turns[0].steps.map(({ explanation }: any) => explanation)).toEqual([
    "The files that it changed are not all known, because git could not read the repository.",
    "The files that it changed are not all known, because looking at the repository took too long.",
  ]);
  expect(limits).toContain(
    "The files that 1 call changed are not all known, because git could not read the repository.",
  );
});
