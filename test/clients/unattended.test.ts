// The real Claude Code where nobody watches it: in the CI jobs of docs/guides/ci.md, and under an administrator's drop-in.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { cliPath, run } from "../support/ledger.js";
import { root } from "../support/outside.js";
import { TestTeam } from "../support/team.js";
import { clientBin, madeUpKey, runScript } from "./driver.js";
import { startMock } from "./mock-model.mjs";

const team = new TestTeam();
const script = { turns: [[{ shell: "touch allowed" }], [{ shell: "touch blocked" }]] };
const made = (folder: string) => readdirSync(folder).filter((name) => !name.startsWith("."));
let invitation: string;

beforeAll(async () => {
  await team.start();
  await team.seal(
    "",
    defaultPolicy.replace(
      "\nrules:\n",
      "\nrules:\n  - { name: no-touching, commands: touch blocked, outcome: deny }\n",
    ),
  );
  invitation = await team.invite("ci", "--ci");
});
afterAll(() => team.dispose());

const [github, gitlab] = [...readFileSync(join(root, "docs/guides/ci.md"), "utf8").matchAll(/```yaml\n(.+?)```/gs)].map(
  ([, text]) => parse(text!),
);
const jobs = {
  github: {
    // Each step is a shell of its own, with only the secrets that it names.
    shells: github.jobs.agent.steps.flatMap(({ run, env = {} }: any) =>
      run ? [{ run, secrets: Object.keys(env) }] : [],
    ),
    variables: { GITHUB_REPOSITORY: "example/shop", GITHUB_RUN_ID: "41" },
    run: "41",
  },
  gitlab: {
    shells: [gitlab.agent.script, gitlab.agent.after_script].map((lines) => ({
      run: lines.join("\n"),
      secrets: ["LEDGER_INVITATION", "ANTHROPIC_API_KEY"],
    })),
    variables: { CI_PROJECT_PATH: "example/shop", CI_PIPELINE_ID: "7", CI_JOB_ID: "8" },
    run: "7/8",
  },
};

test.for(["github", "gitlab"] as const)(
  "the documented %s job joins, is gated, and leaves a verified record",
  async (provider) => {
    const [job, runner, model] = [jobs[provider], team.machine(), await startMock(script, { log() {} })];
    onTestFinished(() => void model.close());
    mkdirSync(runner.path("bin"));
    mkdirSync(runner.path("user"));
    writeFileSync(runner.path("bin/ledger"), `#!/bin/sh\nexec '${process.execPath}' '${cliPath}' "$@"\n`, {
      mode: 0o755,
    });
    const secrets: Record<string, string> = { LEDGER_INVITATION: invitation, ANTHROPIC_API_KEY: madeUpKey };
    const env = {
      ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
      ...runner.env,
      ...job.variables,
      PATH: [runner.path("bin"), clientBin, dirname(process.execPath), "/usr/bin:/bin"].join(":"),
      ANTHROPIC_BASE_URL: model.url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    };
    for (const shell of job.shells) {
      const given = Object.fromEntries(shell.secrets.map((name: string) => [name, secrets[name]]));
      const { code, stdout, stderr } = await run("bash", ["-eo", "pipefail", "-c", shell.run], {
        cwd: runner.project.root,
        env: { ...env, ...given },
      });
      expect(code, stdout + stderr).toBe(0);
    }
    expect(made(runner.project.root)).toEqual(["allowed"]);

    const rows = await team.server.sql(`SELECT command, actions.state, verdict, ci_repository FROM actions
    JOIN details USING (agent, action_id) JOIN machines USING (machine_id) WHERE ci_run = '${job.run}' ORDER BY first_log_index`);
    expect(rows.map((row) => Object.values(row).join(", "))).toEqual([
      "touch allowed, completed, verified, example/shop",
      "touch blocked, denied, verified, example/shop",
    ]);
    const own = await runner.json("actions");
    expect(new Set(own.map(({ machineId }: any) => machineId)).size).toBe(1);
    await runner.down();
  },
);

test("a managed hook gates under --bare and under the user's and the project's off switches", async () => {
  const machine = await team.joined("first");
  const { project } = machine;
  // This /etc is an overlay that only these commands see.
  const [upper, work] = ["etc", "etc-work"].map((name) => machine.path(name));
  for (const folder of [upper!, work!, machine.path("user/.claude")]) mkdirSync(folder, { recursive: true });
  const mount = `mount -t overlay overlay -o lowerdir=/etc,upperdir=${upper},workdir=${work} /etc && exec "$@"`;
  const under = ["unshare", "-m", "sh", "-c", mount, "sh"];
  const hooks = (...args: string[]) =>
    run(
      under[0]!,
      [...under.slice(1), process.execPath, cliPath, "--json", "hooks", ...args, "--provider", "claude-code"],
      { cwd: project.root, env: machine.env },
    );

  const installed = await hooks("install", "--managed", "--mode", "control");
  expect(installed.code, installed.stderr).toBe(0);
  expect(readdirSync(join(upper!, "claude-code/managed-settings.d"))).toEqual([
    `evidence-ledger-${process.getuid!()}.json`,
  ]);
  const off = '{ "disableAllHooks": true }';
  project.write(".claude/settings.json", off);
  writeFileSync(machine.path("user/.claude/settings.json"), off);
  const flags = ["--bare", "--allowedTools", "Bash"];
  const session = await runScript("claude-code", { project: project.root, home: machine.path("user") }, script, {
    under,
    flags,
  });
  expect([session.code, made(project.root)], session.stderr).toEqual([0, ["allowed"]]);
  expect(JSON.parse((await hooks("health")).stdout)).toMatchObject({ state: "observed", scope: "managed" });

  expect((await hooks("remove", "--managed")).code).toBe(0);
  expect(readdirSync(join(upper!, "claude-code/managed-settings.d"))).toEqual([]);
  expect(await machine.run(["hooks", "install", "--managed", "--provider", "codex"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Claude Code only"),
  });
});
