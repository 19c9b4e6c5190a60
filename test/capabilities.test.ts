import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { Publisher } from "../ingest/edge/delivery/publisher.js";
import { localTransport } from "../ingest/edge/delivery/socket.js";
import { openEvidence } from "../ledger/evidence.js";
import { ledgerAttestation, recordEvent } from "../ledger/state/record.js";
import { bashCall, HookedProject } from "./support/hooks.js";
import { needProgram } from "./support/outside.js";
import { chatCall, vendorKey, Wrapping } from "./support/wrapping.js";

const wrapping = new Wrapping();
const { ledger } = wrapping;
const route = "/api/v1/adapters/capability-receipts";
const env = { PATH: `${ledger.path("bin")}:${process.env.PATH}` };
beforeAll(() => {
  mkdirSync(ledger.path("bin"));
  writeFileSync(ledger.path("bin/claude"), "#!/bin/sh\necho '2.1.0 (Claude Code)'\n", { mode: 0o755 });
});

const configure = (agent: string, adapter: string, ...flags: string[]) =>
  ledger.ok("adapters", "configure", "--agent", agent, "--adapter", adapter, ...flags);

async function capabilities(agent: string, flags: string[] = [], cwd = ledger.folder) {
  const { code, stdout } = await wrapping.run(["adapters", "capabilities", "--agent", agent, "--json", ...flags], {
    env,
    cwd,
  });
  const receipt = JSON.parse(stdout);
  return { receipt, outcome: [code, receipt.verification.status, ...receipt.verification.reasons] };
}

test("a receipt says when each event was last seen, holds nothing private, and is checked offline", async () => {
  await configure("bot", "generic-cli", "--route", "/openai", "--model", "gpt-4o", "--mode", "SUPERVISE");
  const script = `${chatCall}.then(() => console.log("private-output", process.env.OPENAI_MODEL, process.env.ANTHROPIC_BASE_URL))`;
  const { stdout } = await wrapping.wrap("bot", [process.execPath, "-e", script], {
    env: { OPENAI_API_KEY: vendorKey },
  });
  expect(stdout).toBe("private-output gpt-4o undefined\n");

  const { receipt, outcome } = await capabilities("bot", ["--adapter", "generic-cli", "--out", "receipt.json"]);
  expect(outcome).toEqual([3, "partial", "host_only_probe"]);
  expect(receipt.selection).toMatchObject({ state: "valid", routes: ["/openai"], model: "gpt-4o", mode: "supervise" });
  const neverSeen = receipt.effective.events.filter(({ lastSeenAt }: any) => lastSeenAt === null);
  expect([receipt.effective.events.length, neverSeen]).toMatchObject([6, [{ name: "stderr" }]]);
  const saved = readFileSync(ledger.path("receipt.json"), "utf8");
  expect(JSON.parse(saved)).toEqual(receipt);
  const logged = Buffer.from(receipt.bundle[1].entry, "base64");
  for (const hidden of ["private-output", ledger.folder, "ses_", "evl_", vendorKey, process.execPath])
    expect(`${saved}${logged}`).not.toContain(hidden);
  expect(await ledger.sql("SELECT log_index, status FROM capability_receipts WHERE agent = 'bot'")).toEqual([
    { log_index: receipt.logIndex, status: "partial" },
  ]);

  const key = await ledger.ok("keys", "show");
  const check = async (text: string, ...flags: string[]) => {
    const stranger = { input: text, env: { LEDGER_HOME: ledger.path("stranger") } };
    return JSON.parse((await ledger.run(["verify", "--bundle", "-", "--json", ...flags], stranger)).stdout);
  };
  const [intact, windows, compact, improved, cut, unkeyed] = await Promise.all([
    check(saved, "--key", key),
    check(`\ufeff\r\n${saved.replaceAll("\n", "\r\n")}`, "--key", key),
    check(JSON.stringify(receipt), "--key", key),
    check(saved.replace('"status": "partial"', '"status": "verified"'), "--key", key),
    check(saved.slice(0, 2000), "--key", key),
    check(saved),
  ]);
  for (const report of [intact, windows, compact])
    expect(report).toMatchObject({ verdict: "verified", receipt: { verification: { status: "partial" } } });
  expect([improved.reasons, cut.reasons, unkeyed.reasons]).toEqual([["tampered"], ["tampered"], ["untrusted_key"]]);
  expect(improved.receipt).toBeUndefined();
});

test("the route gives the same receipt, to a reader alone", async () => {
  const [reader, writer] = await Promise.all([ledger.lease("r", "evidence:read"), ledger.lease("r", "events:write")]);
  const asked = { agentId: "nobody", adapterId: "generic-cli" };
  const { status, bytes, body } = await ledger.call(route, reader, asked);
  expect([status, body.issuedBy]).toEqual([200, "route"]);
  expect(body.verification).toEqual({ status: "fail_closed", reasons: ["selection_missing", "host_only_probe"] });
  const { stdout } = await ledger.run(["verify", "--bundle", "-"], { input: bytes });
  expect(stdout).toMatch(
    /^Record intact \(verified\): the capability receipt.*Capabilities broken \(selection_missing/s,
  );

  const refusals = await Promise.all([
    ledger.call(route, undefined, asked),
    ledger.call(route, writer, asked),
    ledger.call(route, reader, { ...asked, adapterId: "../../bin/sh" }),
    ledger.call(route, reader, { ...asked, agentId: "x' OR 1=1" }),
    ledger.call(route, reader, "[]"),
  ]);
  expect(refusals.map((reply) => reply.status)).toEqual([401, 403, 404, 400, 400]);
});

test("the status follows the hook: absent, observing, controlling, out of sight, then drifted", async () => {
  const project = new HookedProject(ledger, "claude-code", "coder");
  const here = () => capabilities("coder", [], project.root);
  await configure("coder", "claude-cli");
  expect((await here()).outcome).toEqual([3, "partial", "hook_absent"]);

  await project.install();
  await project.send("PreToolUse", bashCall("one", "ls"));
  expect((await here()).outcome).toEqual([3, "partial", "hook_observe_only"]);

  await project.install(["--mode", "control"]);
  const { outcome, receipt } = await here();
  expect([outcome, receipt.effective.controls]).toEqual([
    [0, "verified"],
    ["allow", "deny", "ask", "steer"],
  ]);
  expect((await capabilities("coder")).outcome).toEqual([3, "partial", "hook_not_inspected"]);

  writeFileSync(project.settingsFile, readFileSync(project.settingsFile, "utf8").replace("PreToolUse", "Stop"));
  const drifted = await here();
  expect([drifted.outcome, drifted.receipt.effective.controls]).toEqual([[1, "fail_closed", "hook_drift"], []]);
});

test("the Python SDK needs no install, its traces join the run, and its receipt is verified", async (context) => {
  const python = needProgram(context, "python3");
  await configure("snake", "python-amc-sdk");
  const script =
    'from evidence_ledger import log_trace; log_trace({"type": "tool_call", "data": {"tool": "read_file"}})';
  const flags = ["--agent", "snake", "--upstream", wrapping.vendors.url];
  const { code, stderr } = await wrapping.run(["adapters", "run", ...flags, "--", python, "-c", script]);
  expect(code, stderr).toBe(0);
  const rows = await ledger.sql("SELECT DISTINCT session_id FROM events WHERE agent = 'snake'");
  expect(rows).toEqual([{ session_id: /ses_\w+/.exec(stderr)?.[0] }]);

  const { outcome, receipt } = await capabilities("snake");
  expect(outcome).toEqual([0, "verified"]);
  expect(receipt.effective.events.find(({ name }: any) => name === "tool_call").lastSeenAt).toMatch(/^20/);
});

test("an altered selection fails closed and runs nothing, until it is made again", async () => {
  await configure("altered", "generic-cli", "--model", "small");
  const home = locateHome(ledger.home);
  const signed = openEvidence(home).find.records(["adapter_selection"]).at(-1)?.event.record?.body ?? "";
  const altered = recordEvent("adapter_selection", JSON.parse(signed.replace("small", "large")));
  await new Publisher({ from: ledgerAttestation, transport: localTransport(home) }).publish(altered);
  expect((await capabilities("altered")).outcome).toEqual([1, "fail_closed", "selection_altered", "host_only_probe"]);
  expect(await wrapping.wrap("altered", ["echo", "ran"])).toMatchObject({ code: 1, stdout: "" });
  await configure("altered", "generic-cli");
  expect((await wrapping.wrap("altered", ["echo", "ran"])).stdout).toBe("ran\n");
});

test("a plugin is detected and runs, but cannot vouch for itself", async () => {
  const { sample } = await ledger.json("adapters", "init");
  copyFileSync(sample, sample.replace(".sample", ""));
  const program = '#!/bin/sh\necho "3.1.4 $MY_RUNTIME_URL"\n';
  writeFileSync(ledger.path("bin/my-runtime"), program, { mode: 0o755 });
  const found = JSON.parse((await wrapping.run(["adapters", "detect", "--json"], { env })).stdout);
  expect([found.length, found.at(-1)]).toMatchObject([20, { id: "my-runtime", status: "found", version: "3.1.4" }]);

  await configure("own", "my-runtime");
  const ran = await wrapping.run(["adapters", "run", "--agent", "own", "--upstream", wrapping.vendors.url], { env });
  expect(ran.stdout).toMatch(new RegExp(`^3.1.4 ${ledger.urls.gateway}/.*/openai/v1\n`));
  expect((await capabilities("own")).outcome).toEqual([1, "fail_closed", "plugin_claims"]);
});

test("a mistyped adapter, route or mode is refused with the choices", async () => {
  const mistakes = [
    [["--adapter", "claude"], "adapters list"],
    [["--adapter", "claude-cli", "--route", "/openai"], "It has: /anthropic"],
    [["--adapter", "claude-cli", "--mode", "SANDBOX"], "The only mode is SUPERVISE"],
  ] as const;
  for (const [flags, words] of mistakes)
    expect((await ledger.run(["adapters", "configure", "--agent", "x", ...flags])).stderr).toContain(words);
});
