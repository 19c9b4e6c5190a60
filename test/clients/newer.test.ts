// What Copilot CLI, opencode and Qwen Code do beyond the conformance suite, under a project's hook in observe mode.
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { HookedProject } from "../support/hooks.js";
import { TestLedger } from "../support/ledger.js";
import { clientBin, needClient, newerNode, runScript } from "./driver.js";

const ledger = new TestLedger();
const home = ledger.path("user");
beforeAll(async () => {
  await ledger.ok("policy", "init");
  await ledger.ok("policy", "seal");
});
afterAll(() => ledger.dispose());

const statesOf = async (agent: string) =>
  (await ledger.sql(`FROM actions WHERE agent = '${agent}' AND kind = 'tool' ORDER BY first_log_index`)).map(
    ({ name, state, cause, subagent }) => [name, state, cause, subagent && "in a subagent"].filter(Boolean).join(" "),
  );

const task = { description: "Look", prompt: "SUBTASK" };
const scripts = {
  copilot: {
    turns: [
      [{ name: "view", input: { path: "absent" } }],
      [{ name: "task", input: { ...task, name: "look", agent_type: "general-purpose" } }],
      // Its hook hears only that this has started. The exit code is in the transcript.
      [
        { name: "bash", input: { command: "sleep 0.3; exit 5", description: "A step", mode: "async" } },
        { shell: "sleep 1" },
      ],
    ],
    states: [
      "Read failed tool_error",
      "Agent completed",
      "Bash completed in a subagent",
      "Bash failed exit_code",
      "Bash completed",
    ],
  },
  opencode: {
    turns: [
      [{ name: "read", input: { filePath: "absent" } }],
      [{ name: "task", input: { ...task, subagent_type: "general" } }],
    ],
    states: ["read failed tool_error", "task completed", "bash completed in a subagent"],
  },
  qwen: {
    turns: [
      [{ name: "read_file", input: {} }],
      [{ name: "agent", input: { ...task, subagent_type: "general-purpose", run_in_background: false } }],
      [{ shell: "grep absent /dev/null" }],
    ],
    states: [
      "read_file failed invalid_call",
      "agent completed",
      "run_shell_command completed in a subagent",
      "run_shell_command failed exit_code",
    ],
  },
};

test.for(["copilot", "opencode", "qwen"] as const)(
  "%s's subagent and its failures are one session's",
  async (client, context) => {
    needClient(context, client);
    const project = await new HookedProject(ledger, client, `watched-${client}`).install(["--content", "details"]);
    const script = { turns: scripts[client].turns, agents: { SUBTASK: { turns: [[{ shell: "pwd" }]] } } };
    const { code, stderr } = await runScript(client, { project: project.root, home }, script);
    expect(code, stderr).toBe(0);
    await expect.poll(() => statesOf(project.name), { timeout: 20_000 }).toEqual(scripts[client].states);
    const story = await ledger.json("show");
    expect(story).toMatchObject({ verdict: "verified", gaps: 0, turns: [{}] });
    expect(await ledger.sql(`SELECT DISTINCT session_id FROM actions WHERE agent = '${project.name}'`)).toHaveLength(1);

    const options = { cwd: project.root, env: { HOME: home, PATH: `${clientBin}:${newerNode}:${process.env.PATH}` } };
    const selection = ["--agent", project.name, "--adapter", `${client}-cli`];
    await ledger.run(["adapters", "configure", ...selection], options);
    const receipt = JSON.parse(
      (await ledger.run(["adapters", "capabilities", ...selection, "--json"], options)).stdout,
    );
    expect(receipt.verification.reasons).toEqual(["hook_observe_only"]);
    expect(receipt.effective.events).toContainEqual(
      expect.objectContaining({ name: "tool_call", lastSeenIndex: expect.any(Number) }),
    );
    expect(receipt.knownLoss).toContainEqual({
      code: "hook_bypass",
      detail: expect.stringMatching(/timed out|skips the plugin/),
    });
  },
);

test("Copilot CLI's calls are recorded once, as its own, when its hook observes and Claude Code's gates", async () => {
  const [own, claude] = (["copilot", "claude-code"] as const).map((id) => new HookedProject(ledger, id, "shared"));
  execFileSync("git", ["init", "-q"], { cwd: own!.root });
  writeFileSync(join(own!.root, ".env"), "");
  await own!.hooks(["install", "--content", "details"]);
  await claude!.hooks(["install", "--mode", "control"]);
  const turns = [[{ shell: "exit 3" }], [{ shell: "cp .env copied" }], [{ shell: "ls" }, { shell: "pwd" }]];
  await runScript("copilot", { project: own!.root, home }, { turns });
  expect(existsSync(join(own!.root, "copied"))).toBe(false);
  const states = ["Bash failed exit_code", "Bash denied secret_path", "Bash completed", "Bash completed"];
  await expect.poll(() => statesOf("copilot"), { timeout: 20_000 }).toEqual(states);
  expect(await ledger.sql("FROM events WHERE agent = 'claude-code' OR cause = 'payload_unreadable'")).toEqual([]);
  expect(await ledger.json("show")).toMatchObject({ agents: ["copilot"], verdict: "verified", gaps: 0, turns: [{}] });
});
