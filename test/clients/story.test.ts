// What `ledger setup` alone records of a real session, held against the client's own figures.
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { filesHolding } from "../support/hooks.js";
import { cliPath, TestLedger } from "../support/ledger.js";
import { type ClientName, clientBin, runScript, type Script } from "./driver.js";

const canary = "canary-7c41d9";

function scene() {
  const ledger = TestLedger.forTest();
  const place = { project: ledger.path("shop"), home: ledger.path("user") };
  mkdirSync(join(place.project, "src"), { recursive: true });
  mkdirSync(place.home);
  writeFileSync(join(place.project, "src/math.js"), "export const sum = (a, b) => a - b;\n");
  writeFileSync(join(place.project, "notes.txt"), "");
  const git = (...args: string[]) => execFileSync("git", args, { cwd: place.project, encoding: "utf8" }).trim();
  git("init", "-q", "-b", "main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  const env = { HOME: place.home, CLAUDE_CONFIG_DIR: "", GEMINI_CLI_HOME: "", CODEX_HOME: "" };
  // Setup hooks every client that it finds, and these are enough.
  mkdirSync(ledger.path("bin"));
  for (const name of ["claude", "gemini", "codex"]) symlinkSync(join(clientBin, name), ledger.path(`bin/${name}`));
  const setup = async () => {
    const PATH = `${ledger.path("bin")}:${dirname(process.execPath)}:/usr/bin:/bin`;
    const { code, stdout, stderr } = await ledger.run(["setup", "--yes", "--json"], { env: { ...env, PATH } });
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  const run = async (client: ClientName, script: Script, options = {}) => {
    const result = await runScript(client, place, script, options);
    expect(result.code, result.stderr).toBe(0);
    const lines = result.stdout.split("\n").filter((line) => line.startsWith("{"));
    return { ...result, lines: lines.map((line) => JSON.parse(line)) };
  };
  return { ledger, place, git, setup, run };
}

const shellSteps: Script["turns"] = [
  "cat src/math.js",
  "ls src",
  "cat absent.txt",
  `echo ${canary} > result.txt`,
  // Nothing listens there, and the name never leaves this machine.
  "curl -s -X POST http://localhost:9/v1/orders -d password=hunter22",
  "cp result.txt copy.txt",
  "rm notes.txt",
  "git add -A",
  "git commit -m 'Fix the sum'",
  "git commit -q --allow-empty -m Quiet",
].map((shell) => [{ shell }]);

const flat = (steps: any[]): any[] => steps.flatMap((step) => [step, ...flat(step.steps)]);
const stepsOf = (story: any) => flat(story.turns.flatMap((turn: any) => turn.steps));
const lineOf = ({ summary, result }: any) => [summary, result].filter(Boolean).join(", ");

async function expectStory({ ledger, place, git }: ReturnType<typeof scene>, written: string[]) {
  const story = await ledger.json("show");
  expect(story).toMatchObject({ cwd: place.project, branch: "main", hosts: ["localhost"], gaps: 0 });
  expect(story.turns.map(({ prompt }: any) => prompt?.text)).toEqual(["Run the scripted steps."]);
  const changed = story.files.filter(({ access }: any) => access !== "read");
  expect(changed.map(({ access, path }: any) => `${access} ${path.slice(place.project.length + 1)}`).sort()).toEqual(
    ["delete notes.txt", ...["copy.txt", "result.txt", ...written].map((name) => `write ${name}`)].sort(),
  );
  expect(story.commits.map(({ id }: any) => id.slice(0, 7))).toEqual(
    git("log", "--reverse", "--format=%h", "--abbrev=7").split("\n"),
  );
  expect(stepsOf(story).map(lineOf)).toEqual(
    expect.arrayContaining(["cat absent.txt, exit 1", "POST localhost, exit 7"]),
  );
  expect(JSON.stringify(story)).not.toContain("hunter22");
  expect(filesHolding(ledger.home, canary)).toEqual([]);
  const [listed] = (await ledger.json("sessions")).sessions;
  expect(listed).toMatchObject({ sessionId: story.sessionId, verdict: story.verdict, filesChanged: changed.length });
  expect(listed.inputTokens).toBe(story.usage.inputTokens);
  return story;
}

test("Claude Code: twenty steps, a subagent and a fork, and then an import that adds nothing", async () => {
  const here = scene();
  const { ledger, place, setup, run } = here;
  await setup();
  const file = (name: string) => join(place.project, name);
  const script: Script = {
    turns: [
      [{ name: "Read", input: { file_path: file("src/math.js") } }],
      [{ name: "Edit", input: { file_path: file("src/math.js"), old_string: "a - b", new_string: "a + b" } }],
      [{ name: "Write", input: { file_path: file("src/math.test.js"), content: "" } }],
      [{ name: "Edit", input: { file_path: file("never.js"), old_string: "a", new_string: "b" } }],
      [{ shell: "pwd" }, { shell: "git status" }, { shell: "wc -l src/math.js" }],
      ...shellSteps,
      [{ name: "Agent", input: { description: "Look around", prompt: "SUBTASK", subagent_type: "general-purpose" } }],
    ],
    agents: { SUBTASK: { turns: [[{ shell: "ls" }], [{ shell: "git log" }]] } },
  };
  const own = (await run("claude-code", script)).lines.findLast(({ type }) => type === "result");
  const story = await expectStory(here, ["src/math.js", "src/math.test.js"]);
  expect(stepsOf(story)).toHaveLength(20);
  expect(story.verdict).toBe("verified");
  expect(story.turns[0].steps.at(-1).steps.map(lineOf)).toEqual(["ls", "git log"]);
  const [{ inputTokens, outputTokens }]: any = Object.values(own.modelUsage);
  expect(story.usage).toMatchObject({ inputTokens, outputTokens, costUsd: expect.closeTo(own.total_cost_usd, 9) });

  const forked = await run("claude-code", { turns: [] }, { flags: ["--continue", "--fork-session"] });
  const total = forked.lines.findLast(({ type }) => type === "result").total_cost_usd;
  const spent = async (from: TestLedger) =>
    (await from.sql("SELECT sum(cost_usd) AS usd, count(*) AS n FROM sessions"))[0];
  expect(await spent(ledger)).toEqual({ usd: expect.closeTo(total, 9), n: 2 });
  expect((await setup()).clients[0]).toMatchObject({ provider: "claude-code", imported: 0, refused: 0 });

  const other = TestLedger.forTest();
  await other.ok(
    "import",
    "--format",
    "claude-transcript",
    "--agent",
    "past",
    "--content",
    "details",
    join(place.home, ".claude/projects"),
  );
  expect(await spent(other)).toEqual({ usd: expect.closeTo(total, 9), n: 2 });
  const imported = await other.json("show", own.session_id);
  expect(imported.files).toEqual(story.files);
  const summaries = (told: any) =>
    stepsOf(told)
      .map(({ summary }) => summary)
      .sort();
  expect([imported.verdict, summaries(imported)]).toEqual(["verified", summaries(story)]);
});

test("Gemini CLI", async () => {
  const here = scene();
  // The first run leaves the client's own settings, and a past session for setup to import.
  await here.run("gemini-cli", { turns: [[{ shell: "ls" }]] });
  expect((await here.setup()).clients[1]).toMatchObject({ provider: "gemini-cli", imported: 7 });
  const turns = [[{ name: "write_file", input: { file_path: "src/new.js", content: "" } }], ...shellSteps];
  const { stats } = (await here.run("gemini-cli", { turns })).lines.at(-1);
  const story = await expectStory(here, ["src/new.js"]);
  expect(story.verdict).toBe("verified");
  // Its own totals have one more call, to choose the model, which its transcript lacks.
  expect(story.usage).toMatchObject({ inputTokens: stats.input_tokens - 10, outputTokens: stats.output_tokens - 5 });
  expect(story.usage.costUsd).toBeGreaterThan(0);
  expect((await here.setup()).clients[1].imported).toBe(0);
});

test("Codex, whose exit codes come from its transcript", async () => {
  const here = scene();
  await here.setup();
  const { lines, stdout, stderr } = await here.run("codex", { turns: shellSteps });
  expect(stdout + stderr).not.toMatch(/clamping/i);
  const story = await expectStory(here, []);
  expect(story.verdict).toBe("verified");
  const { usage } = lines.at(-1);
  expect(story.usage).toMatchObject({ inputTokens: usage.input_tokens, outputTokens: usage.output_tokens });
  expect((await here.setup()).clients[2].imported).toBe(0);
});

test.for([
  ["claude-code", "claude"],
  ["gemini-cli", "gemini"],
] as const)("%s under wrap is one session, with each model call counted once", async ([client, runtime]) => {
  const { ledger, setup, run } = scene();
  if (client === "gemini-cli") await run(client, { turns: [] });
  await setup();
  const under = [process.execPath, cliPath, "wrap", runtime, "--"];
  const { stderr, requests } = await run(
    client,
    { turns: [[{ shell: "ls" }], [{ shell: "pwd" }]] },
    { under, env: ledger.env },
  );
  const [id = ""] = /ses_[0-9a-f]{32}/.exec(stderr) ?? [];
  const [story, verified, actions] = await Promise.all([
    ledger.json("show", id),
    ledger.json("verify", "--session", id),
    ledger.json("actions", "--session", id),
  ]);
  expect(
    stepsOf(story)
      .filter(({ kind }) => kind === "tool")
      .map(lineOf),
  ).toEqual(["ls", "pwd"]);
  expect(story.usage).toMatchObject({ calls: requests.filter(({ reply }) => reply).length, callsOnClientsWord: 0 });
  expect(actions).toHaveLength(story.usage.calls + 3);
  expect([verified.verdict, verified.actions.length]).toEqual(["verified", actions.length]);
  expect(await ledger.sql(`SELECT actions, model_calls, verdict FROM sessions WHERE session_id = '${id}'`)).toEqual([
    { actions: actions.length, model_calls: story.usage.calls, verdict: "verified" },
  ]);
});
