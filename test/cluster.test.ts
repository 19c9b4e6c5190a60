import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { defaultPolicy } from "../ingest/edge/gate/default-policy.js";
import { openEvidence } from "../ledger/evidence.js";
import { peekCheckpoint } from "../ledger/proofs/checkpoint.js";
import { startCluster } from "./support/cluster.js";
import { bashCall, HookedProject } from "./support/hooks.js";
import { aepEvent, TestLedger } from "./support/ledger.js";

// The tests are one story, and run in order.
const [first, second] = [new TestLedger(), new TestLedger()];
let cluster: Awaited<ReturnType<typeof startCluster>>;
let token: string;
const receipts: { id: string; index: number; checkpoint: string }[] = [];
const slow = { timeout: 60_000, interval: 200 };

beforeAll(async () => {
  cluster = await startCluster(first);
  for (const node of [first, second]) node.env.LEDGER_NATS_URL = cluster.url;
  await first.up();
  token = await first.lease("agent-a", "hook:observe");
  await first.ok("cluster", "add-node", "--name", "second", "--out", second.home);
}, 180_000);
afterAll(async () => {
  await Promise.all([first.run(["down"]), second.run(["down"])]);
  await cluster?.stop();
  await Promise.all([first.dispose(), second.dispose()]);
});

async function post(node: TestLedger, id: string): Promise<number> {
  const { status, body } = await node.postAep(token, [aepEvent(id, "requested")]);
  if (status === 200) receipts.push({ id, index: body.results[0].index, checkpoint: body.checkpoint });
  return status;
}
const record = (node: TestLedger, id: string) => expect.poll(() => post(node, id), slow).toBe(200);
const ledgerPid = async (node: TestLedger) =>
  (await node.json("status")).processes.find(({ name }: any) => name === "ledger").pid;
const roleOf = async (node: TestLedger) => (await node.json("cluster", "status")).role;

test("a second node catches up, takes events, projects them, and obeys a revocation", async () => {
  await record(first, "before-it-ran");
  await second.up();
  await record(second, "through-the-second");
  await expect
    .poll(() => second.sql("SELECT action_id FROM actions ORDER BY 1"), slow)
    .toEqual([{ action_id: "before-it-ran" }, { action_id: "through-the-second" }]);

  const revoked = await first.lease("agent-b", "hook:observe");
  await first.ok("lease", "revoke", revoked);
  await expect.poll(async () => (await second.postAep(revoked, {})).body.code, slow).toBe("lease_revoked");
});

test("a seal reaches the other node, and across both a budget is exact and an approval is spent once", {
  timeout: 180_000,
}, async () => {
  const key = await first.ok("approvals", "keygen", "--name", "lead");
  const seal = async (extra: string) => {
    const policy = defaultPolicy.replace("deploy: ask", "deploy: { outcome: ask, quorum: 1 }");
    writeFileSync(join(first.home, "policy.yaml"), `${policy}approvals: { approvers: [${key}] }\n${extra}`);
    const { digest } = await first.json("policy", "seal");
    await expect.poll(async () => (await second.json("policy", "show")).digest, slow).toBe(digest);
  };
  await seal("");
  for (const node of [first, second])
    await new HookedProject(node, "claude-code", "gated").install(["--mode", "control"]);
  // No command is run: each is only asked about, in a session of its own.
  const ask = async (node: TestLedger, command: string) => {
    const project = new HookedProject(node, "claude-code", "gated");
    const { code, stdout } = await project.send("PreToolUse", { ...bashCall("call", command), cwd: first.folder });
    return code === 0 ? stdout : "failed";
  };
  const race = async (command: string, each: number) =>
    (
      await Promise.all([first, second].flatMap((node) => Array.from({ length: each }, () => ask(node, command))))
    ).filter((told) => told === "").length;

  for (const tag of ["a", "b"]) {
    const id = /approve (apr_\w+)/.exec(await ask(first, `npm publish --tag ${tag}`))![1]!;
    await first.ok("approvals", "approve", id, "--key", "lead.approver-key");
    expect(await race(`npm publish --tag ${tag}`, 2)).toBe(1);
  }
  await seal("budgets: [{ per: month, toolCalls: 5 }]\n");
  expect(await race("ls", 6)).toBe(5);
});

test("only a standby can be promoted", async () => {
  expect(await second.run(["promote"])).toMatchObject({ code: 1, stderr: expect.stringContaining("not the standby") });
  expect(await second.json("cluster", "standby")).toMatchObject({ role: "standby", leader: "first" });
});

test("nothing is signed while the standby is away, until the operator drops it", async () => {
  const standby = await ledgerPid(second);
  process.kill(standby, "SIGSTOP");
  try {
    expect(await post(first, "waited")).toBe(503);
    await first.ok("cluster", "drop-standby");
    await record(first, "waited");
  } finally {
    process.kill(standby, "SIGCONT");
  }
  expect((await second.run(["promote"])).code).toBe(1);
  await second.ok("cluster", "standby");
});

test("a paused leader that wakes after a promotion signs nothing, and follows", async () => {
  await record(first, "last-of-the-first");
  const leader = await ledgerPid(first);
  process.kill(leader, "SIGSTOP");
  try {
    expect(await second.json("promote")).toMatchObject({ role: "leader", term: 1 });
    await record(first, "first-of-the-second");
  } finally {
    process.kill(leader, "SIGCONT");
  }
  await record(first, "after-the-waking");
  await expect.poll(() => roleOf(first), slow).toBe("replica");
});

test("receipts go on when a NATS server dies", async () => {
  process.kill(cluster.pidOf(1), "SIGKILL");
  await record(second, "on-two-servers");
});

test("both homes hold one log, in which every receipt stands", async () => {
  const newest = (node: TestLedger) => readFileSync(join(node.home, "log/checkpoint"), "utf8");
  await expect
    .poll(() => peekCheckpoint(newest(first)).size > receipts.at(-1)!.index && newest(first) === newest(second), slow)
    .toBe(true);
  for (const node of [first, second]) {
    const { log } = openEvidence(locateHome(node.home));
    for (const { id, index, checkpoint } of receipts) {
      const { size, root } = peekCheckpoint(checkpoint);
      expect([log.entry(index).event.actionId, Buffer.from(log.rootAt(size))]).toEqual([id, Buffer.from(root)]);
    }
    expect((await node.json("verify", "--all")).verdict).toBe("verified");
  }
  expect(
    await second.sql("SELECT body ->> 'change' AS change FROM records WHERE type = 'leadership' ORDER BY log_index"),
  ).toEqual(["standby_joined", "standby_dropped", "standby_joined", "promoted"].map((change) => ({ change })));
});
