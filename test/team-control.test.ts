// A team's policy, enforced on its machines. No command here is ever run: each is only asked about.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { defaultPolicy } from "../ingest/edge/gate/default-policy.js";
import { filesHolding, HookedProject } from "./support/hooks.js";
import { type TestMachine, TestTeam } from "./support/team.js";

const team = new TestTeam();
const { server } = team;
let first: TestMachine;
let second: TestMachine;
const soon = { timeout: 30_000, interval: 250 };

beforeAll(async () => {
  await team.start("team: { silentSeconds: 4 }\n");
  await team.seal();
  const flags = ["--mode", "control", "--content", "details"];
  [first, second] = [await team.joined("first", flags), await team.joined("second", flags)];
}, 180_000);
afterEach(() => team.relay.heal());
afterAll(() => team.dispose());

/** Seals a policy, and waits until the fleet says that both machines enforce it. */
async function seal(extra = "", policy = defaultPolicy) {
  const digest = await team.seal(extra, policy);
  await expect
    .poll(async () => (await server.json("fleet")).machines.map((row: any) => row.policyDigest), soon)
    .toEqual([digest, digest]);
}
const sessionsOf = (machine: TestMachine, count: number) =>
  Array.from({ length: count }, () => new HookedProject(machine, "claude-code", "claude-code"));

test("a central rule blocks on each machine, and the server knows who ran what", async () => {
  for (const machine of [first, second]) {
    expect([(await machine.ask("cat .env")).told, (await machine.ask("ls canary-41d7")).told]).toEqual([
      "deny",
      "nothing",
    ]);
    await machine.ok("flush");
  }
  const row = (name: string, command: string, state: string) => ({
    person: `${name}@example.com`,
    name: `${name}-laptop`,
    command,
    state,
    verdict: "verified",
  });
  expect(
    await server.sql(`SELECT person, machines.name, command, actions.state, verdict
      FROM actions JOIN machines USING (machine_id) JOIN details USING (agent, action_id) ORDER BY first_log_index`),
  ).toEqual(
    ["first", "second"].flatMap((name) => [row(name, "cat .env", "denied"), row(name, "ls canary-41d7", "completed")]),
  );
  expect(await server.json("actions", "--person", "second@example.com")).toMatchObject(
    Array(2).fill({ machineId: second.id }),
  );
  const [story, found] = await Promise.all([server.ok("show"), server.ok("search", "canary-41d7")]);
  expect(story).toContain("Run by second@example.com on the machine second-laptop");
  await server.ok("export", "--session", (await server.json("show")).sessionId, "--out", "session.jsonl");
  expect((await server.run(["verify", "--bundle", "session.jsonl", "--show"])).stdout).toMatch(
    new RegExp(`Run by per_\\w{16} on the machine ${second.id}`),
  );
  expect(found).toMatch(/second@example\.com \(.*first@example\.com \(/s);
  for (const text of ["canary-41d7", "first@example.com", "first-laptop"])
    expect([...filesHolding(server.home, text), ...filesHolding(first.home, text)]).toEqual([]);
});

test("the fleet's route gives names only with details:read, and logs that", async () => {
  const names = async (scopes: string) =>
    (await server.call("/api/v1/fleet", await server.lease("reader", scopes))).body.machines.map(
      ({ name }: any) => name,
    );
  const reads = () => server.sql("SELECT body ->> 'reader' AS reader FROM records WHERE type = 'read'");
  expect([await names("evidence:read"), await reads()]).toEqual([[null, null], []]);
  expect([await names("evidence:read,details:read"), await reads()]).toEqual([
    ["first-laptop", "second-laptop"],
    [{ reader: "reader" }],
  ]);
});

test("a machine lists, verifies and exports its own person's actions, and no other's", async () => {
  const [own, others] = [await first.json("actions"), await second.json("actions")];
  expect(own).toMatchObject(Array(2).fill({ personId: first.person, verdict: "verified" }));
  const [{ actionId, sessionId }] = own;
  const { verdict, entries, actions } = {
    ...(await server.json("verify", "--action", actionId)),
    ...(await server.json("verify", "--session", sessionId)),
  };
  expect(await first.json("verify", "--action", actionId)).toMatchObject({ verdict, entries });
  expect(await first.json("verify", "--session", first.project.session)).toMatchObject({
    verdict: "verified",
    sessionId,
    actions,
  });

  for (const format of ["bundle", "html"]) {
    await first.ok("export", "--session", first.project.session, "--format", format, "--out", format);
    expect(await first.json("verify", "--bundle", format)).toMatchObject({
      verdict: "verified",
      counts: { verified: 2 },
    });
  }
  expect(await first.ok("keys", "show")).toBe(await server.ok("keys", "show"));

  const [other] = others;
  expect(await first.json("verify", "--action", other.actionId)).toMatchObject({
    reasons: ["action_not_found"],
    entries: [],
  });
  expect(await first.json("verify", "--session", other.sessionId)).toMatchObject({
    reasons: ["action_not_found"],
    actions: [],
  });
  expect(await first.json("actions", "--session", other.sessionId)).toEqual([]);
  expect(await first.run(["export", "--action", other.actionId, "--out", "no"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nothing of yours"),
  });
  expect(await first.run(["export", "--all", "--out", "no"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("on the server"),
  });
});

test("a rule can name people, and the log holds no name", async () => {
  await seal(
    "",
    defaultPolicy.replace(
      "rules:\n",
      "rules:\n  - { name: no-listing, people: [second@example.com], commands: ls, outcome: deny }\n",
    ),
  );
  expect([(await first.ask("ls")).told, (await second.ask("ls")).told]).toEqual(["nothing", "deny"]);
  expect(filesHolding(join(server.home, "log"), "second@example.com")).toEqual([]);
  const explained = await server.json("policy", "explain", "--person", "second@example.com", "ls");
  expect(explained).toMatchObject({ ruling: "deny", inForce: true });
  expect((await server.json("policy", "explain", "--person", "first@example.com", "ls")).ruling).toBe("allow");
});

test("a freeze stops one person, or everybody, and a rotated key does not stop the feed", async () => {
  await server.ok("keys", "rotate");
  await seal();
  await server.ok("freeze", "--person", "first@example.com");
  await expect.poll(async () => (await first.ask("ls")).why, soon).toMatch(/frozen.*unfreeze.* on the team's server/);
  expect((await first.run(["unfreeze"])).stderr).toMatch(
    /has joined the team at https:.*Run this on your team's server/,
  );
  expect((await second.ask("ls")).told).toBe("nothing");
  await server.ok("unfreeze", "--person", "first@example.com");
  await server.ok("freeze");
  await expect.poll(async () => (await second.ask("ls")).why, soon).toContain("frozen");
  await server.ok("unfreeze");
  for (const machine of [first, second])
    await expect.poll(async () => (await machine.ask("ls")).told, soon).toBe("nothing");
});

test("a call budget is exact across machines, and each person's own unless the team shares it", async () => {
  const allowed = async (machine: TestMachine) =>
    (await Promise.all(sessionsOf(machine, 6).map((session) => machine.ask("ls", session)))).filter(
      ({ told }) => told === "nothing",
    ).length;
  await seal("budgets: [{ per: month, toolCalls: 2 }]\n");
  expect(await Promise.all([allowed(first), allowed(second)])).toEqual([2, 2]);
  await seal("budgets: [{ per: month, toolCalls: 9, scope: team }]\n");
  const [left, right] = await Promise.all([allowed(first), allowed(second)]);
  expect(left + right).toBe(5);

  // Offline, a machine holds itself to the limit by its own count.
  await seal(`budgets: [{ per: month, toolCalls: ${2 + left + 1} }]\n`);
  team.relay.silence();
  expect([(await first.ask("ls")).told, (await first.ask("ls")).why]).toEqual([
    "nothing",
    expect.stringContaining("budget_exhausted"),
  ]);
  team.relay.heal();
});

test("an approver sees the call, and the approval lets it through once, on the machine that asked", async () => {
  const key = await server.ok("approvals", "keygen", "--name", "lead");
  await seal(
    `approvals: { approvers: [${key}] }\n`,
    defaultPolicy.replace("deploy: ask", "deploy: { outcome: ask, quorum: 1 }"),
  );
  const id = /approve (apr_\w+)/.exec((await first.ask("npm publish")).why)![1]!;
  await first.ok("flush");
  expect(await server.json("approvals", "list")).toMatchObject([
    { id, preview: { input: '{"command":"npm publish"}' } },
  ]);
  await server.ok("approvals", "approve", id, "--key", "lead.approver-key");
  expect((await second.ask("npm publish")).told).toBe("deny");
  const retries = await Promise.all(sessionsOf(first, 3).map((session) => first.ask("npm publish", session)));
  expect(retries.map(({ told }) => told).sort()).toEqual(["deny", "deny", "nothing"]);
});

test("offline, the policy holds through a restart and until it is stale, and nothing is lost", {
  timeout: 180_000,
}, async () => {
  await seal();
  const [session] = sessionsOf(first, 1);
  team.relay.silence();
  expect([(await first.ask("cat .env", session)).told, (await first.ask("ls", session)).told]).toEqual([
    "deny",
    "nothing",
  ]);
  await expect.poll(() => team.fleetRow(second), soon).toMatchObject({ state: "silent", reasons: ["not_heard"] });
  expect(await first.run(["flush", "--wait", "1s"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("6 events are unsent"),
  });
  expect((await first.run(["down"])).stderr).toContain("6 events are unsent");
  // As after a reboot: no `down` is on record, and nothing runs.
  rmSync(join(first.home, "run"), { recursive: true });
  expect([(await first.ask("ls", session)).told, (await first.ask("cat .env", session)).told]).toEqual([
    "nothing",
    "deny",
  ]);
  team.relay.reset();
  team.relay.heal();
  await first.ok("flush");
  expect(await server.json("verify", "--session", session!.session)).toMatchObject({
    verdict: "verified",
    counts: { verified: 4 },
  });

  await seal("offline: 3s\n");
  team.relay.silence();
  await expect.poll(async () => (await second.ask("ls")).why, soon).toMatch(/policy_stale.*reconnect/);
  team.relay.reset();
  team.relay.heal();
  await seal();
  expect((await second.ask("ls")).told).toBe("nothing");
});

test("a deleted spool and a hook that is turned off show on the server, with no command run", {
  timeout: 180_000,
}, async () => {
  await expect.poll(() => team.fleetRow(first), soon).toMatchObject({ state: "ok", hooks: [{ mode: "control" }] });
  const settings = JSON.parse(readFileSync(second.project.settingsFile, "utf8"));
  writeFileSync(second.project.settingsFile, JSON.stringify({ ...settings, disableAllHooks: true }));
  await first.ok("flush");
  team.relay.silence();
  await first.ask("ls");
  rmSync(join(first.home, "spool"), { recursive: true });
  team.relay.reset();
  team.relay.heal();
  rmSync(first.project.settingsFile);

  const inAMinute = { timeout: 60_000, interval: 2000 };
  await expect
    .poll(() => team.fleetRow(second), inAMinute)
    .toMatchObject({ state: "attention", reasons: ["hooks_disabled"] });
  await expect
    .poll(async () => (await team.fleetRow(first)).reasons, inAMinute)
    .toEqual(["settings_drift", "spool_gap"]);
  await expect
    .poll(() => server.alertRules(), inAMinute)
    .toEqual(expect.arrayContaining(["hook-removed", "spool-gap"]));
  expect(await server.ok("fleet")).toContain("3 of its events never arrived");
  expect(await server.sql("SELECT state, count(*) AS count FROM machines GROUP BY ALL")).toEqual([
    { state: "attention", count: 2 },
  ]);
  expect(await server.sql("SELECT DISTINCT state FROM hook_health")).toEqual([{ state: "fail_closed" }]);
});

test("offboarding revokes a person's machines, and --erase takes their name and their content", async () => {
  const unused = await team.invite("second");
  await server.ok("offboard", "second@example.com");
  await expect.poll(async () => (await second.ask("ls")).why, soon).toMatch(/revoked.*new invitation/);
  expect(await second.run(["flush"])).toMatchObject({ code: 1, stderr: expect.stringContaining("machine_revoked") });
  expect((await team.machine().run(["join"], { input: unused })).stderr).toContain("invitation was revoked");

  const commands = (machine: TestMachine) =>
    server.sql(
      `SELECT count(*) > 0 AS any FROM details JOIN actions USING (agent, action_id) WHERE machine_id = '${machine.id}'`,
    );
  expect(await commands(second)).toEqual([{ any: true }]);
  await server.ok("offboard", "second@example.com", "--erase");
  expect(await team.fleetRow(second)).toMatchObject({ state: "revoked", person: null, name: null });
  expect([await commands(second), await commands(first)]).toEqual([[{ any: false }], [{ any: true }]]);
  expect(await server.json("verify", "--all", "--projections")).toMatchObject({ verdict: "verified" });
});
