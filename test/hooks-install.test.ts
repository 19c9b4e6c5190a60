import fs from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

const read = (path: string) => fs.readFileSync(path, "utf8");
const tableRow = async (agent: string) =>
  (await ledger.sql(`SELECT state, reasons FROM hook_health WHERE agent = '${agent}'`))[0];

test("install writes what the dry run showed, changes nothing the second time, and remove restores the bytes", async () => {
  const settings =
    '\uFEFF{\r\n\t// mine\r\n\t"hooks": { "BeforeTool": [{ "hooks": [{ "type": "command", "command": "true" }] }] }\r\n}';
  const project = new HookedProject(ledger, "gemini-cli", "tidy")
    .write(".gemini/settings.json", settings)
    .write(".gitignore", "dist");
  const files = () => [project.settingsFile, join(project.root, ".gitignore")].map(read);
  fs.chmodSync(project.settingsFile, 0o640);

  const { changes } = JSON.parse((await project.hooks(["install", "--agent", "tidy", "--dry-run", "--json"])).stdout);
  expect(files()).toEqual([settings, "dist"]);
  await project.install();
  const installed = files();
  expect([applyPatch(settings, changes[0].diff), applyPatch("dist", changes[1].diff)]).toEqual(installed);
  expect(installed[0]).toMatch(/^\{\r\n\t\/\/ mine/);
  expect(fs.statSync(project.settingsFile).mode & 0o777).toBe(0o640);

  const { size } = await ledger.json("status");
  const again = await ledger.run(["connect", "hooks", "install", "--provider", "gemini-cli", "--json"], {
    cwd: project.root,
  });
  expect(JSON.parse(again.stdout)).toMatchObject({ agent: "tidy", changed: false, selfTest: "passed" });
  expect([files(), (await ledger.json("status")).size]).toEqual([installed, size]);

  await project.install(["--mode", "control"]);
  expect((await project.hooks(["remove"])).code).toBe(0);
  expect(files()).toEqual([settings, "dist"]);
  expect((await ledger.json("lease", "list", "--agent", "tidy")).map((lease: any) => lease.state)).toEqual([
    "revoked",
    "revoked",
  ]);
  expect(await tableRow("tidy")).toEqual({ state: "not_installed", reasons: [] });
});

test("a settings file that cannot be parsed is left untouched, with its line named", async () => {
  const broken = '{\n  "model": "x",\n  oops\n}\n';
  const project = new HookedProject(ledger, "claude-code", "broken").write(".claude/settings.local.json", broken);
  const { code, stderr } = await project.hooks(["install"]);
  expect([code, read(project.settingsFile)]).toEqual([1, broken]);
  expect(stderr).toMatch(/settings_invalid: .*settings\.local\.json line 3/);
});

test("health goes from not installed to observed, and the self-test is no event", async () => {
  const project = new HookedProject(ledger, "claude-code", "healthy");
  expect(await project.hooks(["health"])).toMatchObject({ code: 3, stdout: expect.stringContaining("not installed") });
  await project.install();
  expect(await project.health()).toMatchObject({ state: "awaiting_first_event", reasons: [], lastEvent: null });
  expect(await ledger.sql("SELECT 1 FROM events WHERE agent = 'healthy'")).toEqual([]);

  const token = read(project.file("lease")).trim().split(" ").at(-1)!;
  expect(fs.statSync(project.file("lease")).mode & 0o777).toBe(0o600);
  expect(filesHolding(ledger.folder, token)).toEqual([project.file("lease").slice(ledger.folder.length + 1)]);

  for (const id of ["first", "second"]) await project.send("PreToolUse", bashCall(id, "ls"));
  await expect.poll(() => project.actions(), { timeout: 20_000 }).toHaveLength(2);
  const { action_id: actionId } = (await project.actions())[1];
  expect(await project.health()).toMatchObject({ state: "observed", lastEvent: { actionId } });
  expect(await tableRow("healthy")).toEqual({ state: "observed", reasons: [] });
  expect(await ledger.json("hooks", "lifecycle", "--agent", "healthy", "--action", actionId)).toMatchObject({
    reasons: ["outcome_pending"],
  });
});

test("each way of breaking a hook fails closed with a remedy, and installing again mends it", async () => {
  const project = await new HookedProject(ledger, "claude-code", "fragile").install();
  const edit = (from: string, to: string) => (text: string) => text.replace(from, to);
  const breaks: [reason: string, path: string, change: (text: string) => string][] = [
    ["settings_drift", project.settingsFile, edit('"hooks": [', '"matcher": "Read", "hooks": [')],
    ["settings_drift", project.settingsFile, () => "{}"],
    ["settings_ignored", project.settingsFile, (text) => `// note\n${text}`],
    ["hooks_disabled", project.settingsFile, edit("{", '{ "disableAllHooks": true,')],
    ["handler_tampered", project.file("handler.sh"), edit("mode=$1", "exit 0")],
    ["metadata_malformed", project.file("install.json"), edit("fragile", "another")],
    ["lease_invalid", project.file("lease"), edit("evl_", "evl_x")],
  ];
  for (const [reason, path, change] of breaks) {
    const intact = read(path);
    fs.writeFileSync(path, change(intact));
    const problems = [{ reason, remedy: expect.stringMatching(/\w/) }];
    expect(await project.health()).toMatchObject({ state: "fail_closed", reasons: [reason], problems });
    fs.writeFileSync(path, intact);
  }
  expect(await tableRow("fragile")).toEqual({ state: "fail_closed", reasons: ["lease_invalid"] });

  const [lease] = await ledger.json("lease", "list", "--agent", "fragile");
  await ledger.ok("lease", "revoke", lease.id);
  fs.rmSync(project.file("fallback.mjs"));
  expect(await project.hooks(["health"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/handler_tampered.*lease_revoked/s),
  });
  await project.install();
  expect(await project.health()).toMatchObject({ state: "awaiting_first_event" });
});

test("an idle hook's lease expires, and one in use renews with the same token", async () => {
  const project = new HookedProject(ledger, "claude-code", "renewing");
  const shifted = (days: number) => {
    fs.writeFileSync(ledger.path("clock.cjs"), `const now = Date.now; Date.now = () => now() + ${days * 86_400_000};`);
    return { env: { NODE_OPTIONS: `--require ${ledger.path("clock.cjs")}` } };
  };
  await project.install([], shifted(-80));
  await project.send("PreToolUse", bashCall("a", "ls"));
  await expect.poll(async () => (await project.health(shifted(30))).state, { timeout: 20_000 }).toBe("observed");
  expect(await project.health(shifted(91))).toMatchObject({ state: "fail_closed", reasons: ["lease_expired"] });
});

test("a project can be moved, and removing the hook from a copy leaves the original working", async () => {
  const project = await new HookedProject(ledger, "claude-code", "mobile").write(".git/HEAD", "").install();
  const copy = new HookedProject(ledger, "claude-code", "copy");
  fs.renameSync(project.root, (project.root = ledger.path("it's moved")));
  fs.cpSync(project.root, copy.root, { recursive: true });
  await copy.hooks(["remove"]);
  expect(fs.readdirSync(copy.root)).toEqual([".git"]);

  await project.write("src/a", "").send("PreToolUse", bashCall("a", "ls"));
  await expect
    .poll(async () => (await project.health({ cwd: join(project.root, "src") })).state, { timeout: 20_000 })
    .toBe("observed");
  await project.hooks(["remove"]);
  expect(await tableRow("mobile")).toMatchObject({ state: "not_installed" });
});

test("a user's hook serves every project, and an off switch in a project shows there", async () => {
  const project = await new HookedProject(ledger, "gemini-cli", "everywhere").install(["--user"]);
  expect(fs.readdirSync(project.root)).toEqual([]);
  expect(await project.health()).toMatchObject({ state: "awaiting_first_event", scope: "user" });
  project.write(".gemini/settings.json", '{ "hooksConfig": { "disabled": ["evidence-ledger"] } }');
  expect(await project.health()).toMatchObject({ state: "fail_closed", reasons: ["hooks_disabled"] });
  await project.hooks(["remove", "--user"]);
  expect(fs.existsSync(ledger.path("user/.gemini"))).toBe(false);
});

test("in the user's own folder, where a project's file is also every project's, install asks for --user", async () => {
  const project = new HookedProject(ledger, "codex", "at-home");
  const env = { HOME: fs.realpathSync(project.root) };
  expect(await project.hooks(["install"], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--user"),
  });
  expect(fs.readdirSync(project.root)).toEqual([]);
});

test("a project inside a repository of dotfiles gets a hook of its own, and leaves the user's alone", async () => {
  const user = new HookedProject(ledger, "codex", "dotfiles").write(".git/HEAD", "");
  const env = { HOME: fs.realpathSync(user.root) };
  await user.install(["--user"], { env });
  const project = new HookedProject(ledger, "codex", "dotfiles/inner");
  expect(await project.health({ env })).toMatchObject({ agent: "dotfiles", scope: "user" });
  await project.hooks(["install", "--agent", "inner"], { env });
  expect(await project.health({ env })).toMatchObject({ agent: "inner", scope: "project" });
  expect(await user.health({ env })).toMatchObject({ agent: "dotfiles", scope: "user", reasons: [] });
});
