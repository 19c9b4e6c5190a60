// Hooks that a release installed go on working, untouched, once the package is upgraded. The tests run in order.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bashCall, HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";
import { TestMachine, TestTeam } from "./support/team.js";

const fixtures = join(root, "test/fixtures/released-hooks");
/** The fixture's make.sh says why it has one place. */
const place = "/tmp/evidence-ledger-released";
const soon = { timeout: 40_000, interval: 500 };

describe.for(readdirSync(fixtures).filter((name) => name !== "make.sh"))("the hooks of %s", (release) => {
  const [own, linked] = [new TestMachine(), new TestLedger()];
  const projectIn = (ledger: TestLedger, home: string, folder: string) => {
    Object.assign(ledger, { home: join(place, home) }).env.LEDGER_HOME = ledger.home;
    return Object.assign(new HookedProject(ledger, "claude-code", folder), { root: join(place, folder), session: "s" });
  };
  const [gated, observed] = [projectIn(own, "home", "gated"), projectIn(linked, "linked", "observed")];
  const finish = (project: HookedProject, id: string) =>
    project.send("PostToolUse", bashCall(id, "ls", { tool_response: {} }));
  const verdicts = (agent: string) =>
    own.sql(`SELECT state, verdict FROM actions WHERE agent = '${agent}' ORDER BY first_log_index`);
  const completed = { state: "completed", verdict: "verified" };

  beforeAll(() => {
    rmSync(place, { recursive: true, force: true });
    mkdirSync(place);
    cpSync(join(fixtures, release), place, { recursive: true });
    execFileSync("chmod", ["-R", "go=", place]);
    const links = { package: root, node_modules: join(root, "node_modules"), node: process.execPath };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(place, name));
  });
  afterAll(async () => {
    await Promise.all([linked.dispose(), own.dispose()]);
    rmSync(place, { recursive: true, force: true });
  });

  test("a control hook gates under the policy that was sealed then, and its calls pair across the upgrade", async () => {
    await own.up();
    await finish(gated, "open");
    expect([(await own.ask("ls", gated)).told, (await own.ask("cat .env", gated)).told]).toEqual(["nothing", "deny"]);
    await own.down();
    expect((await own.ask("ls", gated)).why).toContain("ledger_down");
    await own.up();
    const denied = { state: "denied", verdict: "verified" };
    await expect.poll(() => verdicts("gated"), soon).toEqual([...Array(4).fill(completed), denied, denied]);
    expect(await gated.health()).toMatchObject({ state: "observed", reasons: [] });
    const { actionId } = (await own.json("actions", "--agent", "gated")).at(-1);
    expect(await own.ok("vault", "show", "--action", actionId)).toContain('"command":"ls"');
  });

  test("a linked home delivers its spool, and its calls pair across the upgrade", async () => {
    const link = join(linked.home, "link.json");
    writeFileSync(link, readFileSync(link, "utf8").replace(/http:[^"]+/, own.urls.bridge));
    await linked.up();
    await finish(observed, "open");
    await observed.send("PreToolUse", bashCall("new", "ls"));
    await finish(observed, "new");
    await expect.poll(() => verdicts("linked"), soon).toEqual(Array(4).fill(completed));
    expect(await observed.health()).toMatchObject({ state: "observed", reasons: [] });
    await linked.down();
  });

  test("that home joins a team, and the same hook obeys the team's policy", async ({ onTestFinished }) => {
    const team = await new TestTeam().start();
    onTestFinished(() => team.dispose());
    await team.seal();
    await own.join(await team.invite("first"));
    expect([(await own.ask("ls", gated)).told, (await own.ask("cat .env", gated)).told]).toEqual(["nothing", "deny"]);
    await own.ok("flush");
    expect(await team.server.json("actions")).toMatchObject(Array(2).fill({ machineId: own.id, verdict: "verified" }));
    await own.down();
  });
});
