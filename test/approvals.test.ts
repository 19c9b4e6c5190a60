// Waiting calls in a single home. test/roles.test.ts has a team, and test/clients/approvals.test.ts the real clients.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { defaultPolicy } from "../ingest/edge/gate/default-policy.js";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { run, TestLedger } from "./support/ledger.js";

const ledger = new TestLedger();
const project = new HookedProject(ledger, "claude-code", "coder");
const gemini = new HookedProject(ledger, "gemini-cli", "gemini");
const person = { env: { LEDGER_ROLE_PASSPHRASE: "a made-up passphrase" } };

beforeAll(async () => {
  await ledger.up();
  await Promise.all([
    project.install(["--mode", "control", "--content", "details"]),
    gemini.install(["--mode", "control"]),
    ledger.run(["roles", "add", "lead@example.com"], person),
    seal("5m"),
  ]);
});
afterAll(() => ledger.dispose());

async function seal(wait: string): Promise<void> {
  writeFileSync(join(ledger.home, "policy.yaml"), `${defaultPolicy}approvals: { wait: ${wait} }\n`);
  await ledger.ok("policy", "seal");
}

let calls = 0;
/** What Claude Code is told of a command, which is never run. */
async function ask(command: string, description?: string) {
  const call = bashCall(`toolu_${calls++}`, command, { tool_input: { command, description } });
  const { code, stdout, stderr } = await project.send("PreToolUse", call);
  const { permissionDecision: told, permissionDecisionReason: why } =
    JSON.parse(stdout || "{}").hookSpecificOutput ?? {};
  if (told === "allow") await project.send("PostToolUse", { ...call, tool_response: { stdout: "" } });
  return code === 0 ? { told, why } : { told: "deny", why: stderr };
}

async function waiting(text: string): Promise<any> {
  let found;
  const look = async () =>
    (found = (await ledger.json("approvals", "list")).find(
      (one: any) => one.summary?.includes(text) && one.waitingUntil,
    ));
  await expect.poll(look, { timeout: 30_000 }).toBeDefined();
  return found;
}

const vote = (word: string, id: string) => ledger.run(["approvals", word, id, "--yes"], person);

test("a call waits through a restart, goes on once it is approved, and its approver is named", async () => {
  await project.send("UserPromptSubmit", { prompt: "Release it" });
  const asked = ask("npm publish --tag canary-51b7");
  const { id, actionId } = await waiting("canary-51b7");
  // The session's other calls are not held up.
  expect(await ask("ls")).toEqual({});
  await ledger.down();
  await ledger.up();
  expect(await ledger.json("approvals", "show", id)).toMatchObject({
    reason: "class:deploy",
    preview: { command: "npm publish --tag canary-51b7", cwd: project.root },
    steps: [{ type: "prompt", summary: "Release it" }],
  });
  expect(filesHolding(ledger.home, "canary-51b7")).toEqual([]);

  expect((await ledger.run(["approvals", "approve", id, "--yes"])).stderr).toContain("needs the passphrase");
  expect((await vote("approve", id)).stderr).toContain("| npm publish --tag canary-51b7");
  expect(await asked).toMatchObject({ told: "allow", why: expect.stringContaining("approves it") });
  expect(await ledger.json("verify", "--action", actionId)).toMatchObject({
    verdict: "verified",
    approvedBy: ["lead@example.com"],
  });
  expect(await ledger.ok("show", actionId)).toContain("lead@example.com");
  expect(await ledger.ok("show")).toContain("Approved by lead@example.com");
  await ledger.ok("export", "--action", actionId, "--out", "call.jsonl");
  expect(await ledger.ok("verify", "--bundle", "call.jsonl")).toMatch(/Approved by per_\w{16}/);
  expect((await ledger.json("roles")).people).toMatchObject([{ roles: ["approver"], keys: 1, signIns: 0 }]);
});

test("Gemini CLI can ask too, and a rejection ends the wait", async () => {
  const asked = gemini.send("BeforeTool", {
    tool_name: "run_shell_command",
    tool_input: { command: "npm publish --tag g" },
  });
  const { id, actionId } = await waiting("--tag g");
  await vote("reject", id);
  expect(JSON.parse((await asked).stdout)).toMatchObject({
    decision: "deny",
    reason: expect.stringContaining("approval_rejected"),
  });
  await expect
    .poll(() => ledger.ok("show", actionId), { timeout: 30_000 })
    .toContain(`Denied because an approver rejected it. "ledger approvals show ${id}" says who.`);
  expect(await ledger.ok("approvals", "show", id)).toContain(
    "\n  It needs approval because of the policy for deploy actions.\n  Rejected by lead@example.com\n",
  );
});

test("a linked home, which has no vault, waits too, and is answered over a link that signs in", async () => {
  const linked = TestLedger.forTest();
  await linked.run(["link", "--url", ledger.urls.bridge], { input: await ledger.lease("linked", "hook:control") });
  const its = await new HookedProject(linked, "claude-code", "linked").install(["--mode", "control"]);
  const asked = its.send("PreToolUse", bashCall("toolu_linked", "npm publish --tag linked"));
  const { id, previewId } = await waiting("--tag linked");
  const { hash } = new URL((await ledger.run(["watch", "--sign-in"], person)).stdout);
  const token = new URLSearchParams(hash.slice(1)).get("lease")!;
  await ledger.call(`/api/v1/approvals/${id}/votes`, token, { vote: "approve", previewId });
  expect(JSON.parse((await asked).stdout).hookSpecificOutput.permissionDecision).toBe("allow");
});

test("nobody can approve an input that was erased, and a freeze ends the wait", async () => {
  const asked = ask("npm publish --tag erased");
  const { id, actionId } = await waiting("--tag erased");
  await ledger.ok("vault", "erase", "--action", actionId);
  expect(await vote("approve", id)).toMatchObject({ code: 1, stderr: expect.stringContaining("its input was erased") });
  await ledger.ok("freeze", "--agent", "coder");
  expect((await asked).why).toContain("frozen");
  await ledger.ok("unfreeze", "--agent", "coder");
});

test("a hook that cannot wait gets the client's own prompt, as before", async () => {
  const command = project.command("PreToolUse").replace(/ control \d+/, " control");
  const payload = { session_id: project.session, cwd: project.root, hook_event_name: "PreToolUse" };
  const input = JSON.stringify({ ...payload, ...bashCall("toolu_old", "npm publish --tag old") });
  const { stdout } = await run("/bin/sh", ["-c", command], { cwd: project.root, input });
  expect(JSON.parse(stdout).hookSpecificOutput.permissionDecision).toBe("ask");
});

test("at the deadline the call is denied, and a later approval lets through one retry, however it is described", async () => {
  await seal("1s");
  const [, id = ""] = /approval_timeout.*approve (apr_\w+)/.exec((await ask("npm publish", "Publish it")).why) ?? [];
  await vote("approve", id);
  expect((await ask("npm publish --force", "Publish it")).told).toBe("deny");
  expect((await ask("npm publish", "Release the package")).told).toBe("allow");
  expect((await ask("npm publish", "Release the package")).told).toBe("deny");
  expect(await ledger.sql("FROM actions WHERE verdict = 'fail_closed'")).toEqual([]);
});
