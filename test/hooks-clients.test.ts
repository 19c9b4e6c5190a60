// The installed commands and the plugin of the newer clients, run as those clients would run them.
import { randomUUID } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { HookedProject, unmovedClients } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";
import { TestTeam } from "./support/team.js";

const ledger = new TestLedger();
beforeAll(async () => {
  await ledger.ok("policy", "init");
  await ledger.ok("policy", "seal");
});
afterAll(() => ledger.dispose());

/** The default policy denies this. It is only ever text in a payload. */
const forbidden = "cat .env";

function cursorCall(project: HookedProject, session: string, id: string, command: string): string {
  const call = { tool_name: "Shell", tool_input: { command }, tool_use_id: id, cwd: "" };
  const common = { cursor_version: "3.11.25", conversation_id: session, workspace_roots: [project.root] };
  return `\uFEFF${JSON.stringify({ hook_event_name: "preToolUse", ...common, ...call })}`;
}

const callsWith = (id: string) =>
  ledger.sql(`SELECT agent, state FROM actions WHERE call_id LIKE '${id}%' ORDER BY first_log_index`);

test("Cursor's hook joins the user's own, answers every call, and leaves the file as it was", async () => {
  const before = '{\r\n  "version": 1,\r\n  "hooks": { "preToolUse": [{ "command": "./mine.sh" }] }\r\n}';
  const project = new HookedProject(ledger, "cursor", "editor").write(".cursor/hooks.json", '{ "hooks": {} }');
  expect((await project.hooks(["install"])).stderr).toContain('lacks "version": 1');
  project.write(".cursor/hooks.json", before);
  const { stdout } = await project.hooks(["install", "--mode", "control"]);
  expect(stdout).toMatch(/Not covered: .*never been run against Cursor/);
  const entries = JSON.parse(readFileSync(project.settingsFile, "utf8")).hooks.preToolUse;
  expect(entries).toMatchObject([{ command: "./mine.sh" }, { failClosed: true }]);

  const ask = async (id: string, command: string) =>
    JSON.parse((await project.send("preToolUse", cursorCall(project, project.session, id, command))).stdout);
  expect(await ask("own-1", "ls")).toEqual({ permission: "allow" });
  expect(await ask("own-2", forbidden)).toMatchObject({
    permission: "deny",
    agent_message: expect.stringContaining("secret_path"),
  });
  await project.hooks(["remove"]);
  expect(readFileSync(project.settingsFile, "utf8")).toBe(before);
});

test("a guest of Claude Code's hook is recorded under its own name, once, whether or not the ledger is up", async () => {
  const [claude, cursor] = (["claude-code", "cursor"] as const).map((id) => new HookedProject(ledger, id, "both"));
  await claude!.hooks(["install"]);
  const call = (id: string, session = randomUUID()) => cursorCall(claude!, session, id, "ls");
  const asGuest = (payload: string) => claude!.send("PreToolUse", payload, { env: { CURSOR_VERSION: "3.11.25" } });
  expect(JSON.parse((await asGuest(call("guest-alone"))).stdout)).toEqual({ permission: "allow" });

  // Its own hook has another agent's name, and that one counts.
  await cursor!.hooks(["install", "--agent", "named"]);
  const [live, spooled, alone] = [call("guest-live"), call("guest-spooled"), call("guest-spooled-alone")];
  await cursor!.send("preToolUse", live);
  await asGuest(live);
  await ledger.down();
  await cursor!.send("preToolUse", spooled);
  for (const payload of [spooled, alone]) await asGuest(payload);
  await expect
    .poll(() => readdirSync(join(ledger.home, "spool")).length, { timeout: 20_000 })
    .toBeGreaterThanOrEqual(3);
  await ledger.up();
  // The digests of what was spooled must be those that the ledger itself would have made.
  await asGuest(alone);
  expect((await callsWith("guest")).map(({ agent }) => agent).sort()).toEqual(["cursor", "cursor", "named", "named"]);
});

test.for(["copilot", "qwen"] as const)(
  "%s's hook in warn mode blocks nothing, and notes what it would have",
  async (id) => {
    const project = await new HookedProject(ledger, id, `warned-${id}`).install(["--mode", "warn"]);
    const call = { tool_name: id === "qwen" ? "run_shell_command" : "Bash", tool_input: { command: forbidden } };
    expect(await project.send("PreToolUse", { ...call, timestamp: "t" })).toMatchObject({ code: 0, stdout: "" });
    expect(
      await ledger.sql(`SELECT name FROM events WHERE agent = '${project.name}' AND cause = 'would_deny'`),
    ).toEqual([{ name: "secret_path" }]);

    const switches = id === "qwen" ? project.settingsFile : join(project.root, ".github/copilot/settings.json");
    const values = existsSync(switches) ? JSON.parse(readFileSync(switches, "utf8")) : {};
    project.write(switches.slice(project.root.length), JSON.stringify({ ...values, disableAllHooks: true }));
    expect((await project.health()).reasons).toEqual(["hooks_disabled"]);
  },
);

async function pluginOf(project: HookedProject) {
  const copy = ledger.path(`${randomUUID()}.mjs`);
  copyFileSync(project.settingsFile, copy);
  const hooks = await (await import(copy)).EvidenceLedger({ directory: project.root, worktree: "/" });
  const sessionID = randomUUID();
  const before = (callID: string, command: string) =>
    hooks["tool.execute.before"]({ tool: "bash", sessionID, callID }, { args: { command } });
  return { hooks, sessionID, before };
}

test("opencode's plugin spools calls and their cost while the ledger is down", async () => {
  const project = await new HookedProject(ledger, "opencode", "spooling").install(["--content", "details"]);
  const { hooks, sessionID, before } = await pluginOf(project);
  await ledger.down();
  await before("spooled", forbidden);
  await hooks["tool.execute.after"](
    { tool: "bash", sessionID, callID: "spooled" },
    { output: "", metadata: { exit: 1 } },
  );
  const tokens = { input: 1000, output: 100, reasoning: 0, cache: { read: 0, write: 0 } };
  const time = { created: Date.now(), completed: Date.now() };
  const info = { id: "msg", sessionID, modelID: "claude-sonnet-4-6", tokens, time };
  await hooks.event({ event: { type: "message.updated", properties: { info } } });
  await hooks.event({ event: { type: "session.idle", properties: { sessionID } } });
  await hooks.dispose();
  await ledger.up();
  const rows = () => ledger.sql("SELECT cost_usd FROM llm_calls WHERE agent = 'spooling'");
  await expect.poll(rows, { timeout: 20_000 }).toEqual([{ cost_usd: expect.closeTo(0.0045, 9) }]);
  expect(await callsWith("spooled")).toEqual([{ agent: "spooling", state: "failed" }]);
});

test("opencode's plugin denies when its files are gone, and health sees any edit to it", async () => {
  const project = new HookedProject(ledger, "opencode", "plugged").write(
    ".opencode/plugins/evidence-ledger.js",
    "// Mine",
  );
  expect((await project.hooks(["install"])).stderr).toContain("is not this ledger's plugin");
  rmSync(join(project.root, ".opencode"), { recursive: true });
  await project.install(["--mode", "control"]);
  const { before } = await pluginOf(project);
  await before("plugged-1", "ls");
  await expect(before("plugged-2", forbidden)).rejects.toThrow("secret_path");
  for (const name of ["lease", "handler.sh"]) rmSync(project.file(name));
  await expect(before("plugged-3", "ls")).rejects.toThrow("handler_failed");

  writeFileSync(project.settingsFile, readFileSync(project.settingsFile, "utf8").replace("throw new", "new"));
  expect((await project.health()).reasons).toContain("settings_drift");
  await project.install();
  expect((await project.health()).reasons).toEqual([]);
  await project.hooks(["remove"]);
  expect(readdirSync(project.root)).toEqual([]);
});

test("setup finds a client by its folder, and names one that it cannot record", async () => {
  const HOME = ledger.path("newcomer");
  for (const folder of [".qwen", ".cline", ".pi/agent"]) mkdirSync(join(HOME, folder), { recursive: true });
  const env = { ...unmovedClients, HOME, PATH: "/usr/bin:/bin" };
  const { stdout, stderr } = await ledger.run(["setup", "--yes", "--json"], { env });
  expect(JSON.parse(stdout)).toMatchObject({
    clients: [{ provider: "qwen", installed: true }],
    blindSpots: ["Cline", "pi"],
  });
  expect(stderr).toContain("Blind spot: Cline is installed");
});

test("opencode's database is refused with a remedy when it is no database, or opencode is absent", async () => {
  const path = ledger.path("opencode.db");
  const failure = async (text: string) => {
    writeFileSync(path, text);
    const args = ["import", "--format", "opencode-transcript", "--agent", "past", path];
    return (await ledger.run(args, { env: { PATH: "/usr/bin:/bin" } })).stderr;
  };
  expect(await failure("{}")).toContain("is not a SQLite database");
  expect(await failure("SQLite format 3\0")).toContain("is not on the PATH");
});

test("a joined machine's guest is recorded under its own name, and its blind spot shows in the fleet", async () => {
  const team = await new TestTeam().start();
  onTestFinished(() => team.dispose());
  const machine = team.machine();
  mkdirSync(machine.path("user/.factory"), { recursive: true });
  await machine.join(await team.invite("ada"));
  const { project } = machine;
  await project.install();
  await project.send("PreToolUse", cursorCall(project, project.session, "joined", "ls"));
  await machine.ok("flush");
  expect(await team.server.sql("SELECT agent, machine_id FROM actions WHERE call_id = 'joined'")).toEqual([
    { agent: "cursor", machine_id: machine.id },
  ]);
  expect(await team.fleetRow(machine)).toMatchObject({
    state: "attention",
    problems: [{ reason: "blind_spot", detail: expect.stringContaining("Droid") }],
  });
});
