import fs from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

const quiet = { code: 0, stdout: "", stderr: "" };
const soon = <T>(probe: () => T | Promise<T>) => expect.poll(probe, { timeout: 60_000, interval: 200 });
const spooled = () => fs.readdirSync(join(ledger.home, "spool")).filter((name) => name.endsWith(".spool"));
const hooked = (name: string, ...flags: string[]) => new HookedProject(ledger, "claude-code", name).install(flags);
const reasonIn = ({ stdout }: { stdout: string }) => {
  const { permissionDecision, permissionDecisionReason } = JSON.parse(stdout).hookSpecificOutput;
  return `${permissionDecision} ${/\((\w+)\)/.exec(permissionDecisionReason)?.[1]}`;
};

/** Sends a payload while the ledger is away, and waits for it to be in the spool. */
async function spool(project: HookedProject, ...args: Parameters<HookedProject["send"]>) {
  const before = spooled().length;
  const result = await project.send(...args);
  await soon(() => spooled().length).toBe(before + 1);
  return result;
}

async function whilePaused(name: string, act: () => Promise<void>) {
  const { pid } = (await ledger.json("status")).processes.find((one: any) => one.name === name);
  process.kill(pid, "SIGSTOP");
  await act().finally(() => process.kill(pid, "SIGCONT"));
}

test("forty handlers at once give forty events", async () => {
  const project = await hooked("forty");
  const runs = await Promise.all(
    Array.from({ length: 40 }, (_, call) => project.send("PreToolUse", bashCall(`c${call}`, "ls"))),
  );
  expect(runs).toEqual(Array(40).fill(quiet));
  const counts = "SELECT count(*) AS events, count(DISTINCT action_id) AS actions FROM events WHERE agent = 'forty'";
  await soon(() => ledger.sql(counts)).toEqual([{ events: 40, actions: 40 }]);
});

test("SQL says what risky things ran, and verify says whether an input is the recorded one", async () => {
  const project = await hooked("risky", "--project", "My Project");
  const call = bashCall("a", "git push --force && rm -rf build", { agent_id: "1", agent_type: "reviewer" });
  await project.send("PreToolUse", call);
  await project.send("PermissionRequest", { ...call, tool_use_id: undefined });
  await project.send("PostToolUse", { ...call, tool_response: { stdout: "" }, duration_ms: 12 });
  await soon(() => project.actions()).toMatchObject([
    {
      verdict: "verified",
      call_id: "a",
      project: "My Project",
      subagent: "reviewer",
      person_asked: true,
      duration_ms: 12,
    },
  ]);
  const [{ action_id: id, action_class, commands }] = await project.actions();
  expect([action_class, commands]).toEqual(["write_high", ["git push", "rm"]]);

  const verify = async (input: string) => {
    const { code, stdout } = await ledger.run(["verify", "--json", "--action", id, "--input", "-"], { input });
    return [code, JSON.parse(stdout).inputMatches];
  };
  for (const input of [
    `\uFEFF${JSON.stringify(call.tool_input, null, 2)}\r\n`,
    JSON.stringify(call),
    `${call.tool_input.command}\n`,
  ])
    expect(await verify(input)).toEqual([0, true]);
  expect(await verify('{"command":"git push"}')).toEqual([1, false]);
});

test("bad input leaves the agent running and the record right", async () => {
  const project = await hooked("rough");
  const big = {
    tool_name: "Write",
    tool_use_id: "big",
    tool_input: { file_path: "a", content: "é\n".repeat(1_300_000) },
  };
  const payloads: [string, object | string][] = [
    ["PreToolUse", "\0\xff not json"],
    ["PreToolUse", ""],
    ["PreToolUse", { hook_event_name: "SomethingNew" }],
    ["PreToolUse", big],
    ["PreToolUse", bashCall("twice", "ls")],
    ["PreToolUse", bashCall("twice", "ls")],
  ];
  for (const [event, payload] of payloads)
    expect(await project.send(event, payload, { cwd: "/", env: { PATH: "/nowhere" } })).toEqual(quiet);
  await soon(() =>
    ledger.sql(
      "SELECT coalesce(cause, name) AS what, count(*) AS n FROM events WHERE agent = 'rough' GROUP BY 1 ORDER BY 1",
    ),
  ).toEqual([
    { what: "Bash", n: 1 },
    { what: "Write", n: 1 },
    { what: "payload_unreadable", n: 3 },
  ]);
  fs.rmSync(project.file("handler.sh"));
  expect(await project.send("PreToolUse", bashCall("lost", "ls"))).toEqual(quiet);
});

test("with curl and no Perl, calls are recorded and gated without the fallback", async () => {
  const bin = ledger.path("curl-only");
  fs.mkdirSync(bin);
  fs.symlinkSync("/usr/bin/curl", join(bin, "curl"));
  const project = await new HookedProject(ledger, "claude-code", "curled").install(["--mode", "control"], {
    env: { PATH: bin },
  });
  expect(fs.readFileSync(project.file("handler.sh"), "utf8")).toContain(join(bin, "curl"));
  fs.rmSync(project.file("fallback.mjs"));
  expect(reasonIn(await project.send("PreToolUse", bashCall("a", "ls")))).toBe("deny policy_missing");
  expect(await project.send("PostToolUse", bashCall("b", "ls"))).toEqual(quiet);
  await soon(() => project.actions("state")).toEqual([{ state: "denied" }, { state: "completed" }]);
});

test("with neither Perl nor curl, calls are still recorded and still gated", async () => {
  const project = await new HookedProject(ledger, "claude-code", "bare").install(["--mode", "control"], {
    env: { PATH: "/nowhere" },
  });
  expect(reasonIn(await project.send("PreToolUse", bashCall("a", "ls")))).toBe("deny policy_missing");
  expect(await project.send("PostToolUse", bashCall("b", "ls"))).toEqual(quiet);
  await soon(() => project.actions("state")).toEqual([{ state: "denied" }, { state: "completed" }]);
});

test("a payload that reaches a slow ledger by both paths is one event, and a slow gate is a denial", async () => {
  const [project, gated] = [await hooked("slow"), await hooked("slow-gate", "--mode", "control")];
  await whilePaused("ingest", async () => {
    const denial = gated.send("PreToolUse", bashCall("a", "ls"));
    const own = () => spooled().filter((name) => name.endsWith(".slow.spool")).length;
    for (const [place, event] of ["PreToolUse", "PostToolUse"].entries()) {
      expect(await project.send(event, bashCall("a", "ls"))).toEqual(quiet);
      await soon(own).toBe(place + 1);
    }
    expect(reasonIn(await denial)).toBe("deny ledger_timeout");
  });
  await soon(spooled).toEqual([]);
  await project.send("SessionEnd");
  expect(await project.actions("state, verdict")).toEqual([{ state: "completed", verdict: "verified" }]);
  expect(await gated.actions("state, verdict")).toEqual([{ state: "denied", verdict: "verified" }]);
});

test("under control, garbage, a bad lease and a broken handler each deny, and are recorded", async () => {
  const project = await hooked("faulty", "--mode", "control");
  const causes = async () => (await project.actions("cause")).map(({ cause }) => cause);
  expect(reasonIn(await project.send("PreToolUse", "{"))).toBe("deny payload_unreadable");
  await ledger.ok("lease", "revoke", (await ledger.json("lease", "list", "--agent", "faulty"))[0].id);
  expect(reasonIn(await project.send("PreToolUse", bashCall("a", "ls")))).toBe("deny lease_invalid");

  const blocked = { code: 2, stdout: "", stderr: expect.stringContaining("ledger hooks install") };
  fs.writeFileSync(project.file("fallback.mjs"), "throw new Error()");
  expect(await project.send("PreToolUse", bashCall("b", "ls"))).toEqual(blocked);
  fs.writeFileSync(project.file("handler.sh"), "");
  expect(await project.send("PreToolUse", bashCall("c", "ls"))).toEqual(blocked);
  await soon(causes).toEqual(["payload_unreadable", "lease_invalid", "handler_failed", "handler_failed"]);
});

test("calls made while the ledger is down are all there after up, in order and paired, and no secret is stored", async () => {
  const secret = "canary-7f3a9c";
  const [project, gated] = [await hooked("offline"), await hooked("offline-gate", "--mode", "control")];
  const leaky = (id: string) =>
    bashCall(id, `${secret} --token ${secret} >/tmp/${secret}`, {
      cwd: `/tmp/${secret}`,
      transcript_path: secret,
      session_id: secret,
    });
  await project.send("PreToolUse", leaky("before"));
  await soon(() => project.actions()).toHaveLength(1);
  await ledger.down();

  const away = { env: { PATH: "/nowhere" } };
  expect(await spool(project, "PostToolUse", { ...leaky("before"), tool_response: { stdout: secret } }, away)).toEqual(
    quiet,
  );
  await spool(project, "PreToolUse", leaky("during"));
  await spool(project, "PostToolUseFailure", { ...leaky("during"), error: `Exit code 3\n${secret}` });
  await spool(project, "PreToolUse", leaky("after"));
  expect(reasonIn(await spool(gated, "PreToolUse", leaky("gated")))).toBe("deny ledger_down");
  expect(filesHolding(ledger.home, secret)).toEqual([]);
  expect((await ledger.json("status")).running).toBe(false);

  await ledger.up();
  await project.send("PostToolUse", leaky("after"));
  await soon(() => project.actions("call_id, state, verdict")).toEqual([
    { call_id: "before", state: "completed", verdict: "verified" },
    { call_id: "during", state: "failed", verdict: "verified" },
    { call_id: "after", state: "completed", verdict: "verified" },
  ]);
  const { entries } = await ledger.json("verify", "--action", (await gated.actions())[0].action_id);
  expect(entries.map(({ phase, late }: any) => [phase, late])).toEqual([
    ["requested", true],
    ["decided", true],
    ["denied", true],
  ]);
  expect(entries[1].event.decision).toMatchObject({
    reasons: ["ledger_down"],
    replyDigest: expect.stringMatching(/^hmac/),
  });
  expect(filesHolding(ledger.home, secret)).toEqual([]);
});

test("a handler starts a ledger that stopped without ledger down, and keeps the model's key from it", async () => {
  const project = await hooked("starter");
  await ledger.down();
  fs.rmSync(join(ledger.home, "run/stopped"));
  await project.send("PreToolUse", bashCall("a", "ls"), { env: { ANTHROPIC_API_KEY: "made-up-key" } });
  await soon(async () => (await ledger.json("status")).ready).toBe(true);
  expect(await project.actions("call_id")).toEqual([{ call_id: "a" }]);
  const { pids } = await ledger.json("status");
  if (process.platform === "linux")
    expect(fs.readFileSync(`/proc/${pids[1]}/environ`, "utf8")).not.toContain("made-up-key");
});
