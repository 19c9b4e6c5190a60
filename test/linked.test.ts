// The ledger and the agent as two real users, neither of them root. The tests are one story, and run in order.
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { obtainBroker } from "../cli/services/broker.js";
import { callBridge } from "../ingest/edge/delivery/http.js";
import { issueLease, revokeLease } from "../ledger/state/leases.js";
import { ledgerAttestation, recordEvent } from "../ledger/state/record.js";
import { encodeEvent } from "../proto/event.js";
import { encodeSubmission } from "../proto/frame.js";
import { decodeReceipt } from "../proto/receipt.js";
import { run } from "./support/ledger.js";
import { findProgram, root } from "./support/outside.js";

const canSwitchUser = process.getuid?.() === 0 && findProgram("setpriv") !== undefined;
if (!canSwitchUser && process.env.CI === "true") throw new Error("two users need root and setpriv, and CI needs them");

describe.skipIf(!canSwitchUser)("two users (needs root and setpriv)", () => {
  const uids = { keeper: 61_001, agent: 61_002 };
  let folder: string;
  let url: string;
  let lease: string;

  function as(user: keyof typeof uids, command: string[], input?: string) {
    const ports = ["GATEWAY", "NATS"].map((name) => `LEDGER_${name}_PORT=0`);
    const broker = `LEDGER_NATS_SERVER=${join(folder, "nats-server")}`;
    const environment = [
      "env",
      "-i",
      `HOME=${join(folder, user)}`,
      "PATH=/usr/bin:/bin",
      `LEDGER_BRIDGE_PORT=${url ? new URL(url).port : 0}`,
      broker,
      ...ports,
    ];
    const ids = [`--reuid=${uids[user]}`, `--regid=${uids[user]}`, "--clear-groups"];
    return run("setpriv", [...ids, ...environment, ...command], { cwd: join(folder, user, "project"), input });
  }
  const ledger = (user: keyof typeof uids, args: string[], input?: string) =>
    as(user, [join(folder, "node"), join(folder, "dist/cli/main.js"), ...args], input);
  const json = async (user: keyof typeof uids, ...args: string[]) =>
    JSON.parse((await ledger(user, ["--json", ...args])).stdout);

  function hook(event: string, callId: string) {
    const { hooks } = JSON.parse(readFileSync(join(folder, "agent/project/.claude/settings.local.json"), "utf8"));
    const payload = {
      hook_event_name: event,
      session_id: "s",
      cwd: "/",
      tool_name: "Bash",
      tool_use_id: callId,
      tool_input: { command: "ls planted-secret" },
      tool_response: {},
    };
    return as("agent", ["sh", "-c", hooks[event][0].hooks[0].command], JSON.stringify(payload));
  }

  beforeAll(async () => {
    // Node and the checkout may lie where only root can read.
    folder = mkdtempSync("/tmp/ledger-users-");
    chmodSync(folder, 0o755);
    const asAgent = [`--reuid=${uids.agent}`, `--regid=${uids.agent}`, "--clear-groups"];
    const isReachable = (await run("setpriv", [...asAgent, "test", "-x", process.execPath])).code === 0;
    (isReachable ? symlinkSync : copyFileSync)(process.execPath, join(folder, "node"));
    // These users have an empty environment, so they could neither find root's copy nor fetch their own.
    copyFileSync(await obtainBroker(() => {}), join(folder, "nats-server"));
    const parts = ["dist", "node_modules", "package.json"].map((name) => join(root, name));
    execFileSync("sh", ["-c", 'cp -al "$@" 2>/dev/null || cp -a --remove-destination "$@"', "sh", ...parts, folder]);
    for (const [user, uid] of Object.entries(uids)) {
      for (const path of [join(folder, user), join(folder, user, "project")]) {
        mkdirSync(path, { mode: 0o700 });
        chownSync(path, uid, uid);
      }
    }
    url = (await json("keeper", "up", "--detach")).urls.bridge;
    lease = (
      await json("keeper", "lease", "issue", "--agent", "worker", "--scopes", "hook:observe", "--routes", "/linked")
    ).token;
  }, 240_000);

  afterAll(async () => {
    await Promise.all([ledger("agent", ["down"]), ledger("keeper", ["down"])]);
    rmSync(folder, { recursive: true, force: true });
  });

  test("the agent's hook is installed and recorded through its own home, which has no log and no keys", async () => {
    expect(await ledger("agent", ["link", "--url", url], lease)).toMatchObject({ code: 0 });
    expect(await ledger("agent", ["hooks", "install", "--provider", "claude-code"])).toMatchObject({ code: 0 });
    for (const event of ["PreToolUse", "PostToolUse"]) await hook(event, "first");
    await expect
      .poll(() => json("keeper", "actions"), { timeout: 30_000 })
      .toMatchObject([{ agent: "worker", verdict: "verified", trust: "observed" }]);
    expect((await json("agent", "hooks", "health", "--provider", "claude-code")).state).toBe("observed");

    const home = join(folder, "agent/.evidence-ledger");
    expect([readdirSync(home).includes("keys"), readdirSync(join(home, "log"))]).toEqual([false, []]);
    expect((await as("agent", ["cat", join(folder, "keeper/.evidence-ledger/keys/secrets.json")])).stderr).toContain(
      "Permission denied",
    );
    for (const args of [["lease", "issue", "--agent", "worker", "--scopes", "events:write"], ["watch"]])
      expect(await ledger("agent", args)).toMatchObject({
        code: 1,
        stdout: "",
        stderr: expect.stringContaining("is linked"),
      });
    const other = await ledger("agent", ["--home", join(folder, "keeper/.evidence-ledger"), "status"]);
    expect(other.stderr).toMatch(/^file_unreadable: .*Run this as the user who owns it/);
    expect((await run("grep", ["-rlD", "skip", "planted-secret", join(folder, "keeper"), home])).stdout).toBe("");
  });

  test("a user who may not write the administrator's settings is given the commands that do", async () => {
    const { code, stdout } = await ledger("agent", [
      "--json",
      "hooks",
      "install",
      "--provider",
      "claude-code",
      "--managed",
    ]);
    const { commands, settingsFile } = JSON.parse(stdout);
    expect([code, existsSync(settingsFile)]).toEqual([3, false]);
    // They are run on a scratch folder in place of /etc.
    await run("sh", ["-ec", commands.join("\n").replaceAll("sudo ", "").replaceAll("/etc/", `${folder}/etc/`)]);
    const { command } = JSON.parse(readFileSync(join(folder, settingsFile), "utf8")).hooks.PreToolUse[0].hooks[0];
    expect(await as("keeper", ["sh", "-xc", command])).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining("handler.sh"),
    });
    expect((await as("agent", ["sh", "-xc", command], "{}")).stderr).toContain("handler.sh");
    expect((await ledger("agent", ["hooks", "remove", "--provider", "claude-code", "--managed"])).code).toBe(0);
  });

  test("calls made while the ledger is down arrive later, paired and in order", async () => {
    await hook("PreToolUse", "across");
    await Promise.all([ledger("keeper", ["down"]), ledger("agent", ["down"])]);
    for (const [event, call] of [
      ["PostToolUse", "across"],
      ["PreToolUse", "late"],
      ["PostToolUse", "late"],
    ])
      await hook(event!, call!);
    await ledger("keeper", ["up", "--detach"]);
    expect(await json("agent", "doctor")).toMatchObject({ ok: true });
    await ledger("agent", ["up", "--detach"]);
    const calls = () => json("keeper", "sql", "SELECT call_id, verdict FROM actions ORDER BY first_log_index");
    await expect
      .poll(calls, { timeout: 30_000 })
      .toEqual(["first", "across", "late"].map((id) => ({ call_id: id, verdict: "verified" })));
  });

  test("the link's lease speaks for that agent alone, and logs no other record", async () => {
    // This is the route that a linked home of the first release sends to.
    const link = { url, lease };
    const submitLinked = async (to: typeof link, frame: any) =>
      decodeReceipt(await callBridge(to, "/api/v1/linked/submissions", encodeSubmission(frame)));
    const other = await json("keeper", "lease", "issue", "--agent", "other", "--scopes", "hook:observe");
    const reader = issueLease(
      { agent: "other", scopes: ["evidence:read"], expiresAt: Date.now() + 60_000 },
      Date.now(),
    );
    const records = [
      revokeLease(other.id, Date.now()),
      recordEvent("leadership", { change: "promoted", node: "x" }),
      reader.event,
    ];
    const { results } = await submitLinked(link, {
      ...ledgerAttestation,
      events: records.map((event) => ({ bytes: encodeEvent(event) })),
    });
    expect(results.map(({ status }) => status)).toEqual([403, 403, 201]);
    expect(
      (await fetch(`${url}/log/checkpoint`, { headers: { authorization: `Bearer ${reader.token}` } })).status,
    ).toBe(403);

    const events = [{ bytes: encodeEvent({ id: "claimed", kind: "other", phase: "note" }) }];
    await submitLinked(link, { agent: "other", channel: "gateway", leaseId: other.id, events });
    expect(await json("keeper", "sql", "SELECT agent, channel FROM events WHERE event_id = 'claimed'")).toEqual([
      { agent: "worker", channel: "hook" },
    ]);
    expect((await ledger("agent", ["hooks", "install", "--provider", "claude-code", "--mode", "control"])).code).toBe(
      2,
    );
  });
});
