// A laptop's agent and a person make one squashed commit. The server proves it, and a reviewer checks the bundle.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Chromium, shows } from "./support/browser.js";
import { filesHolding } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";
import { CodingSession, TestRepository } from "./support/repository.js";
import { type TestMachine, TestTeam } from "./support/team.js";

const team = new TestTeam();
const { server } = team;
const browser = new Chromium();
/** It never gets a home. */
const reviewer = new TestLedger();
const [clone, bundle] = [reviewer.path("clone"), reviewer.path("commit.jsonl")];
const odd = "odd `name` <b>@all.txt";
let laptop: TestMachine;
let session: CodingSession;
let [key, policy] = ["", ""];

const verify = async (ledger: TestLedger, ...args: string[]) => {
  const { code, stdout, stderr } = await ledger.run(["verify", "--json", ...args], { cwd: clone });
  return { code, stderr, ...JSON.parse(stdout) };
};
const offline = (...args: string[]) => verify(reviewer, "--bundle", bundle, "--key", key, ...args);
const originsIn = ({ files }: any) => Object.fromEntries(files.map(({ path, origin }: any) => [path, origin]));

beforeAll(async () => {
  await team.start();
  policy = await team.seal();
  laptop = await team.joined("ann", ["--content", "details", "--mode", "control"]);
  const gen = 'open("made.txt", "w").write("made")\nopen("zebra.txt", "w").write("never committed")\n';
  const repository = TestRepository.init(laptop.project.root, {
    "gen.py": gen,
    "both.txt": "0\n",
    ".gitignore": ".claude/\n",
  });
  repository.sh("git checkout -qb work");
  session = new CodingSession(laptop.project);
  await session.prompt("Make the giraffe");
  await session.run("python3 gen.py");
  await session.write("both.txt", "0\nagent\n");
  await session.end();
  repository.sh("rm zebra.txt");
  repository.commit();
  repository.write({ "both.txt": "0\nagent\nperson\n", [odd]: "person" }).commit();
  repository.sh(
    `git checkout -q main; git merge -q --squash work; git commit -qm All; git clone -q --no-local --single-branch . ${clone}`,
  );
  await laptop.ok("flush");
  key = await server.ok("keys", "show");
  expect(await server.run(["export", "--commit", "HEAD", "--out", bundle], { cwd: clone })).toMatchObject({ code: 0 });
}, 120_000);
afterAll(async () => {
  await Promise.all([team.dispose(), reviewer.dispose()]);
});

test("the server and the bundle alone tell an agent's edit from a person's", async () => {
  const [onServer, fromBundle] = [await verify(server, "--commit", "HEAD"), await offline("--commit", "HEAD")];
  expect(originsIn(onServer)).toEqual({ "made.txt": "agent", "both.txt": "mixed", [odd]: "unrecorded" });
  expect(fromBundle.files).toEqual(onServer.files);
  const { actionIds } = onServer.files.find(({ path }: any) => path === "made.txt");
  expect((await server.json("show", actionIds[0])).summary).toBe("python3 gen.py");

  const facts = {
    personId: laptop.person,
    machineId: laptop.id,
    policyDigests: [policy],
    gaps: [],
    uncontrolledCalls: 0,
  };
  const told = { person: "ann@example.com", prompts: [{ text: "Make the giraffe" }] };
  expect(onServer).toMatchObject({ code: 0, verdict: "verified", sessions: [{ ...facts, ...told }] });
  expect(fromBundle).toMatchObject({ code: 0, sessions: [{ ...facts, prompts: [{ withheld: "undisclosed" }] }] });
  expect((await offline()).warnings.join()).not.toContain("not compared");
  const noClone = await reviewer.json("verify", "--bundle", bundle, "--key", key);
  expect([noClone.files, noClone.warnings.join()]).toEqual([onServer.files, expect.stringContaining("not compared")]);
  expect(await verify(server, "--bundle", bundle, "--replay")).toMatchObject({ code: 0, replayed: true });
});

test("the bundle discloses only the commit's files, and the log none", async () => {
  const lines = readFileSync(bundle, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const decoded = (field: string) =>
    lines.flatMap((line) => (line[field] ? Buffer.from(line[field], "base64").toString() : []));
  expect(decoded("data").map((text) => JSON.parse(text).path)).toEqual(["made.txt", "both.txt"]);
  expect([...decoded("entry"), lines.at(-1).note].join()).not.toMatch(/zebra|giraffe|ann@/);
  expect(filesHolding(server.home, "made.txt")).toEqual([]);
});

test("a page with details names the person and the prompt, and lists the files in a browser", async (context) => {
  const detailed = reviewer.path("detailed.html");
  await server.run(["export", "--commit", "HEAD", "--with-details", "--format", "html", "--out", detailed], {
    cwd: clone,
  });
  expect((await verify(reviewer, "--bundle", detailed, "--key", key, "--commit", "HEAD")).sessions).toMatchObject([
    { person: "ann@example.com", prompts: [{ text: "Make the giraffe" }] },
  ]);
  const page = await browser.open(context, pathToFileURL(detailed).href, { offline: true });
  await shows(
    page,
    "main",
    /unrecorded\s+odd `name` <b>@all.txt.*mixed\s+both.txt.*agent\s+made.txt.*Make the giraffe/s,
  );
});

test("--require passes or fails as a check, and its Markdown keeps a file's name as text", async () => {
  expect(await offline("--commit", "HEAD", "--require", "complete,controlled")).toMatchObject({
    code: 0,
    verdict: "verified",
  });
  const summary = reviewer.path("summary.md");
  const flags = [
    "--commit",
    "HEAD~..HEAD",
    "--require",
    "controlled,recorded",
    "--require",
    "sandboxed",
    "--summary",
    summary,
  ];
  const { code, stdout } = await reviewer.run(["verify", "--bundle", bundle, "--key", key, ...flags], { cwd: clone });
  expect([code, readFileSync(summary, "utf8")]).toEqual([1, stdout]);
  for (const line of [
    "## Evidence Ledger: failed",
    "- **controlled**: met",
    "- **recorded**: not met",
    "- **sandboxed**: not met",
  ])
    expect(stdout.split("\n")).toContain(line);
  expect(stdout).toContain(`- **unrecorded**: \`\`${odd}\`\`\n`);
  expect(await offline("--commit", "HEAD", "--require", "nice")).toMatchObject({ code: 2 });
});

test("a bundle fails for other content, and with a change taken out", async () => {
  new TestRepository(clone).sh(
    "git checkout -qb more; echo more >> made.txt; git commit -qam More; git checkout -q main",
  );
  const stale = await offline("--commit", "main~..more", "--require", "complete");
  expect(stale).toMatchObject({ code: 1, reasons: ["commit_mismatch"] });
  expect(originsIn(stale)["made.txt"]).toBe("mixed");

  const cut = reviewer.path("cut.jsonl");
  writeFileSync(cut, readFileSync(bundle, "utf8").replace(/^\{"type":"content".*\n/m, ""));
  expect(
    await verify(reviewer, "--bundle", cut, "--key", key, "--commit", "HEAD", "--require", "complete"),
  ).toMatchObject({
    code: 1,
    reasons: ["entries_omitted"],
    files: [],
  });
});

test("a joined machine is sent to the server", async () => {
  expect(await verify(laptop, "--commit", "HEAD")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("only the server"),
  });
});

test("erased changes leave their files unrecorded, and say so", async () => {
  await server.ok("vault", "erase", "--session", session.id);
  const { files } = await verify(server, "--commit", "HEAD");
  expect(files).toContainEqual(
    expect.objectContaining({ path: "made.txt", origin: "unrecorded", caveats: ["changes_unreadable"] }),
  );
});
