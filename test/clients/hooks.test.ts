import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { filesHolding, HookedProject } from "../support/hooks.js";
import { TestLedger } from "../support/ledger.js";
import { type ClientName, runScript, type Script } from "./driver.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

const secret = "canary-51d0e2";

/** The user's own hook, which blocks one command. */
const blocker = { type: "command", command: "if grep -q forbidden; then echo no >&2; exit 2; fi" };

const ordinary: Script["turns"] = [
  [{ shell: `echo ${secret} > ${secret}.txt` }],
  [{ shell: `cat ${secret}.txt; cat ${secret}.txt >&2; exit 3` }],
  [{ shell: "ls" }, { shell: "pwd" }],
  [{ shell: "touch forbidden" }],
];

async function session(client: ClientName, script: (root: string) => Script) {
  const project = new HookedProject(ledger, client, client);
  const gateEvent = client === "gemini-cli" ? "BeforeTool" : "PreToolUse";
  project.write(
    project.settingsFile.slice(project.root.length),
    JSON.stringify({ hooks: { [gateEvent]: [{ hooks: [blocker] }] } }),
  );
  await project.install();
  const home = ledger.path(`${client}-user`);
  const { code, stderr } = await runScript(client, { project: project.root, home }, script(project.root));
  expect(code, stderr).toBe(0);
  expect([`${secret}.txt`, "forbidden"].map((name) => existsSync(join(project.root, name)))).toEqual([true, false]);

  await expect
    .poll(async () => (await project.actions("state")).filter(({ state }) => state === "requested"), {
      timeout: 20_000,
    })
    .toEqual([]);
  const actions = await project.actions();
  expect((await ledger.json("verify", "--session", actions[0].session_id)).counts.fail_closed).toBe(0);
  expect(await project.health()).toMatchObject({ state: "observed" });
  expect(filesHolding(ledger.home, secret)).toEqual([]);
  return { home, actions, states: actions.map(stateOf) };
}

const stateOf = ({ name, state, cause }: any) => [name, state, cause].filter(Boolean).join(" ");

test("Claude Code's calls get their true states, and its transcript adds nothing to them", async () => {
  const { home, actions, states } = await session("claude-code", (root) => ({
    turns: [
      ...ordinary,
      [{ name: "Edit", input: { file_path: join(root, "absent"), old_string: "a", new_string: "b" } }],
      [{ name: "Agent", input: { description: "sub", prompt: "SUBTASK", subagent_type: "general-purpose" } }],
    ],
    agents: { SUBTASK: { turns: [[{ shell: "git status; true" }]] } },
  }));
  expect(states).toEqual([
    "Bash completed",
    "Bash failed exit_code",
    "Bash completed",
    "Bash completed",
    "Bash unknown stopped",
    "Edit failed invalid_call",
    "Agent unknown background",
    "Bash completed",
  ]);
  expect(actions.at(-1)).toMatchObject({
    subagent: "general-purpose",
    commands: expect.arrayContaining(["git status"]),
  });

  const transcripts = ["import", "--format", "claude-transcript", "--agent", "past", join(home, ".claude/projects")];
  expect(await ledger.json(...transcripts)).toMatchObject({ imported: 0, repeats: 16, refused: 0 });
  const other = TestLedger.forTest();
  await other.ok(...transcripts);
  const imported = await other.sql("SELECT * FROM actions ORDER BY requested_at");
  expect(imported.map(stateOf)).toEqual(states.with(5, "Edit failed tool_error"));
  expect(imported.at(-1).subagent).toBe("general-purpose");
});

test("Gemini CLI's calls get their true states", async () => {
  const { states } = await session("gemini-cli", () => ({
    turns: [...ordinary, [{ name: "read_file", input: { file_path: "absent" } }]],
  }));
  expect(states).toEqual([
    "run_shell_command completed",
    "run_shell_command failed exit_code",
    "run_shell_command completed",
    "run_shell_command completed",
    "run_shell_command unknown turn_ended",
    "read_file failed tool_error",
  ]);
});

test("Codex's calls are recorded, with no outcome that it does not give", async () => {
  const { states } = await session("codex", () => ({ turns: ordinary }));
  expect(states).toEqual([...Array(4).fill("Bash unknown no_exit_code"), "Bash unknown turn_ended"]);
});

test("Codex obeys a denial", async () => {
  const project = await new HookedProject(ledger, "codex", "codex-gated").install(["--mode", "control"]);
  await runScript(
    "codex",
    { project: project.root, home: ledger.path("gated-user") },
    { turns: [[{ shell: "touch ran" }]] },
  );
  expect(readdirSync(project.root)).toEqual([".codex"]);
  expect((await project.actions()).map(stateOf)).toEqual(["Bash denied policy_missing"]);
});
