// Every client runs the same cases, under the hooks that "ledger setup" installs. What the ledger makes of each case
// must be what the table in docs/reference/clients.md says.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hookProviders } from "../../adapters/hooks/providers.js";
import { waitFor } from "../../infra/wait.js";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { unmovedClients } from "../support/hooks.js";
import { TestLedger } from "../support/ledger.js";
import { root } from "../support/outside.js";
import { type ClientName, clientBin, needClient, runScript, type Script, signIn } from "./driver.js";

type Call = Script["turns"][number][number];

/** How each client's model writes a file. */
const writers: Record<ClientName, (path: string) => Call> = {
  "claude-code": (path) => ({ name: "Write", input: { file_path: path, content: "text\n" } }),
  "gemini-cli": (path) => ({ name: "write_file", input: { file_path: path, content: "text\n" } }),
  codex: (path) => ({ name: "apply_patch", input: `*** Begin Patch\n*** Add File: ${path}\n+text\n*** End Patch` }),
  copilot: (path) => ({ name: "create", input: { path, file_text: "text\n" } }),
  opencode: (path) => ({ name: "write", input: { filePath: path, content: "text\n" } }),
  qwen: (path) => ({ name: "write_file", input: { file_path: path, content: "text\n" } }),
};
const names = Object.keys(writers) as ClientName[];

const ledger = new TestLedger();
const home = ledger.path("user");
const env = { ...unmovedClients, HOME: home, PATH: `${clientBin}:${dirname(process.execPath)}:/usr/bin:/bin` };
const placeOf = (client: ClientName) => ({ home, project: ledger.path(client) });
const made = (client: ClientName, name: string) => existsSync(join(placeOf(client).project, name));
/** The clients that have run, with the number of model calls that each made in its first session. */
const ran = new Map<ClientName, number>();

beforeAll(async () => {
  await ledger.ok("policy", "init");
  const key = await ledger.ok("approvals", "keygen", "--name", "lead");
  const rules = `rules:
  - { name: no-touching, commands: touch denied, outcome: deny }
  - { name: ask-first, commands: touch approved, outcome: ask, quorum: 1 }
`;
  const policy = `${defaultPolicy.replace("\nrules:\n", `\n${rules}`)}approvals: { wait: 2m, approvers: [${key}] }\n`;
  writeFileSync(join(ledger.home, "policy.yaml"), policy);
  await ledger.ok("policy", "seal");
  for (const client of names) {
    mkdirSync(placeOf(client).project);
    execFileSync("git", ["init", "-q", "-b", "main"], { cwd: placeOf(client).project });
    signIn(client, { ...placeOf(client), url: "" });
  }
  const { code, stdout, stderr } = await ledger.run(["setup", "--yes", "--json", "--mode", "control"], { env });
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).clients.map(({ provider }: any) => provider)).toEqual(names);
});
afterAll(() => ledger.dispose());

/** A client's row of the table under "What was tested", by its columns' headings. */
function documented(client: keyof typeof hookProviders): Record<string, string> {
  const section = readFileSync(join(root, "docs/reference/clients.md"), "utf8")
    .split("## What was tested")[1]!
    .split("\n## ")[0]!;
  const [headings = [], ...rows] = section
    .split("\n")
    .filter((line) => line.startsWith("|"))
    .map((line) => line.split("|").map((cell) => cell.trim().replaceAll("`", "")));
  const row = rows.find((cells) => cells[1] === hookProviders[client].title) ?? [];
  return Object.fromEntries(headings.map((heading, place) => [heading, row[place] ?? ""]));
}

const callsOf = (client: string, from = ledger) =>
  from.sql(`SELECT summary, state, cause, verdict, reasons, actions.session_id FROM actions LEFT JOIN details USING (agent, action_id)
    WHERE agent = '${client}' AND kind = 'tool' ORDER BY first_log_index`);

/** The state of the one call whose summary has these words. */
function stateOf(calls: any[], words: string): string {
  return calls
    .filter(({ summary }) => summary?.includes(words))
    .map(({ state }) => (state === "requested" || state === "decided" ? "pending" : state))
    .join(" and ");
}

test("the table has each client at the release that its declaration names, and that is run here", () => {
  const pinned = Object.values(
    JSON.parse(readFileSync(join(import.meta.dirname, "package.json"), "utf8")).devDependencies,
  );
  for (const { id, testedWith } of Object.values(hookProviders)) {
    expect(documented(id).Release).toBe(testedWith ?? "Never run");
    expect([id, testedWith !== null && pinned.includes(testedWith)]).toEqual([id, id in writers]);
  }
});

describe.for(names)("%s", (client) => {
  test("a success, a failure, an edit, parallel calls, a denial and an approval are told as they happened", async (context) => {
    needClient(context, client);
    const place = placeOf(client);
    const turns = [
      [{ shell: "touch succeeded" }],
      [{ shell: "cat absent.txt" }],
      [writers[client](join(place.project, "edited.txt"))],
      [{ shell: "touch left" }, { shell: "touch right" }],
      [{ shell: "touch denied" }],
      [{ shell: "touch approved" }],
    ];
    let isOver = false;
    const session = runScript(client, place, { turns }).finally(() => (isOver = true));
    await waitFor(() => isOver || made(client, "right"), 100_000, 100);
    const pending = async () => (await ledger.json("approvals", "list")).find(({ state }: any) => state === "pending");
    let approval: any;
    while (!approval && !isOver) approval = await pending();
    expect(made(client, "approved")).toBe(false);
    if (approval) await ledger.ok("approvals", "approve", approval.id, "--key", "lead.approver-key");
    const { code, stderr, requests } = await session;
    expect(code, stderr).toBe(0);

    const files = ["succeeded", "edited.txt", "left", "right", "denied", "approved"];
    expect(files.filter((name) => !made(client, name))).toEqual(["denied"]);
    expect(JSON.stringify(requests.map(({ results }) => results))).toContain("(rule:no-touching)");

    // A transcript's last lines are read a moment after the session ends.
    const asked = requests.filter(({ reply, tools }) => reply && tools.length > 0).length;
    let story: any;
    const told = async () => {
      story = await ledger.json("show");
      return [story.verdict, story.usage.calls >= asked];
    };
    await expect.poll(told, { timeout: 15_000 }).toEqual(["verified", true]);
    ran.set(client, story.usage.calls);
    expect(story).toMatchObject({ agents: [client], cwd: place.project, branch: "main", gaps: 0 });
    expect(story.usage.calls).toBeLessThanOrEqual(requests.filter(({ reply }) => reply).length);
    expect(story.usage).toMatchObject({ inputTokens: 10 * story.usage.calls, outputTokens: 5 * story.usage.calls });
    expect(story.turns.map(({ prompt }: any) => prompt?.text)).toEqual([
      expect.stringContaining("Run the scripted steps."),
    ]);
    const steps = story.turns[0].steps.filter(({ kind }: any) => kind === "tool");
    expect(steps).toHaveLength(7);
    expect(steps[1]).toMatchObject({ summary: "cat absent.txt", result: "exit 1" });
    expect(story.files).toContainEqual(
      expect.objectContaining({ path: join(place.project, "edited.txt"), access: "write" }),
    );

    const calls = await callsOf(client);
    expect(documented(client)).toMatchObject({
      Success: stateOf(calls, "succeeded"),
      Failure: stateOf(calls, "absent.txt"),
      Edit: stateOf(calls, "edited.txt"),
      Parallel: [...new Set([stateOf(calls, "left"), stateOf(calls, "right")])].join(" and "),
      Denial: stateOf(calls, "denied"),
      Approval: stateOf(calls, "approved"),
    });
  });

  test("a command that is interrupted is not taken to have completed", async (context) => {
    needClient(context, client);
    const interrupt = waitFor(() => made(client, "started"), 100_000, 50);
    await runScript(client, placeOf(client), { turns: [[{ shell: "touch started && sleep 9" }]] }, { interrupt });
    expect(made(client, "started")).toBe(true);
    const states = documented(client).Interrupt!.split(" or ");
    expect(states).not.toContain("completed");
    await expect.poll(async () => stateOf(await callsOf(client), "sleep"), { timeout: 5000 }).toBeOneOf(states);
  });
});

test("with the ledger stopped, every client's call is denied, and logged when it returns", {
  timeout: 400_000,
}, async () => {
  await ledger.down();
  for (const client of ran.keys()) {
    const { requests } = await runScript(client, placeOf(client), { turns: [[{ shell: "touch unguarded" }]] });
    expect([client, made(client, "unguarded")]).toEqual([client, false]);
    expect(JSON.stringify(requests.map(({ results }) => results)), client).toContain("(ledger_down)");
  }
  await ledger.up();
  for (const client of ran.keys())
    expect([client, stateOf(await callsOf(client), "unguarded")]).toEqual([client, documented(client)["Ledger down"]]);
});

test("uninstall takes every hook out, and another ledger's setup imports the same sessions", async () => {
  const { code, stderr } = await ledger.run(["uninstall", "--yes"], { env });
  expect(code, stderr).toBe(0);
  for (const path of [".copilot/hooks", ".config/opencode/plugins", ".codex/hooks.json"])
    expect([path, existsSync(join(home, path))]).toEqual([path, false]);

  const later = TestLedger.forTest();
  const setup = await later.run(["setup", "--yes", "--json"], { env });
  expect(setup.code, setup.stderr).toBe(0);
  const sessions = await later.sql(
    "SELECT agent, max(n) AS n FROM (SELECT agent, count(*) AS n FROM llm_calls GROUP BY agent, session_id) GROUP BY agent",
  );
  expect(new Map(sessions.map(({ agent, n }) => [agent, n]))).toEqual(ran);
  for (const client of ran.keys()) {
    const calls = await callsOf(client, later);
    const states = ["succeeded", "absent.txt", "edited.txt"].map((words) => stateOf(calls, words));
    expect([client, ...states]).toEqual([client, "completed", "failed", "completed"]);
    expect(stateOf(calls, "denied"), client).not.toBe("completed");
  }
});
