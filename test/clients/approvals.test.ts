// Real clients on a joined machine wait for an approval, which a second person gives in Chromium.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Chromium, shows } from "../support/browser.js";
import { HookedProject } from "../support/hooks.js";
import { TestProvider } from "../support/provider.js";
import { type TestMachine, TestTeam } from "../support/team.js";
import { runScript } from "./driver.js";

const team = new TestTeam();
const provider = new TestProvider();
const chromium = new Chromium();
let machine: TestMachine;

beforeAll(async () => {
  await team.start();
  provider.accounts.lead = { groups: ["leads"] };
  const policy = "version: 1\nrules:\n  - { name: releases, commands: npm publish*, outcome: ask }\n";
  await Promise.all([provider.serve(team), team.seal("approvals: { wait: 90s }\n", policy)]);
  machine = await team.joined("dev");
});
afterAll(async () => {
  provider.close();
  await team.dispose();
});

const publish = { shell: "npm publish --dry-run --offline" };
const manifest = { name: "made-up", version: "1.0.0", scripts: { prepublishOnly: "echo ran >> runs.txt" } };

test.for(["claude-code", "gemini-cli", "codex"] as const)(
  "%s waits, runs the call once a second person has approved it, and must ask again for the next",
  async (client, context) => {
    const project = new HookedProject(machine, client, client).write("package.json", JSON.stringify(manifest));
    await project.write("runs.txt", "").install(["--mode", "control", "--content", "details"]);
    const runs = () => readFileSync(join(project.root, "runs.txt"), "utf8");
    const page = await chromium.unwatched(context, { ignoreHTTPSErrors: true });
    const place = { project: project.root, home: machine.path(`user-${client}`) };
    // Claude Code is allowed no tool, as when nobody is there to answer its prompt.
    const options = client === "claude-code" ? { flags: [] } : {};
    const session = runScript(client, place, { turns: [[publish], [publish]] }, options);
    await provider.signIn(page, `${team.url}/#/approvals`, "lead");
    const waiting = page.getByRole("link", { name: /npm publish.*waiting/ });

    await waiting.click({ timeout: 90_000 });
    await shows(page, ".approval", /npm publish --dry-run.*dev@example.com.*the rule "releases"/s);
    expect(runs()).toBe("");
    await page.getByRole("button", { name: "Approve" }).click();
    await shows(page, ".approval", "approved and used");
    await page.getByRole("link", { name: "All approvals" }).click();
    await waiting.click({ timeout: 60_000 });
    await page.getByRole("button", { name: "Reject" }).click();

    expect(JSON.stringify((await session).requests.at(-1))).toContain("approval_rejected");
    expect(runs()).toBe("ran\n");
    await machine.ok("flush");
    const [second, first] = (await team.server.json("actions", "--agent", client)).filter(
      ({ kind }: any) => kind === "tool",
    );
    expect([first.state, second.state, second.verdict]).toEqual([
      expect.not.stringMatching("denied"),
      "denied",
      "verified",
    ]);
    expect((await team.server.json("verify", "--action", first.actionId)).approvedBy).toEqual(["lead@example.com"]);
  },
);
