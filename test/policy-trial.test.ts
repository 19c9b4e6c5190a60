// Trying a policy before it is sealed: on cases, and on what agents have already done.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { defaultPolicy } from "../ingest/edge/gate/default-policy.js";
import { bashCall, HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";

const ledger = new TestLedger();
const policyFile = join(ledger.home, "policy.yaml");
let project: HookedProject;
const policy = (...args: string[]) => ledger.run(["policy", ...args], { cwd: project.root });
const policyJson = async (...args: string[]) => JSON.parse((await policy("--json", ...args)).stdout);

beforeAll(async () => {
  await ledger.up();
  await ledger.ok("policy", "init");
  await ledger.ok("policy", "seal");
  project = await new HookedProject(ledger, "claude-code", "tried").install([
    "--mode",
    "control",
    "--content",
    "details",
  ]);
  project.write("src/a.ts", "").write(".env", "");
});
afterAll(() => ledger.dispose());

test("cases are judged in order, for any tool, and a wrong expectation fails", async () => {
  const cases = [
    { command: "ls", expect: "allow" },
    { tool: "Edit", input: { file_path: ".claude/settings.local.json" }, expect: "stop" },
    { command: "npm publish" },
    { command: "npm publish", provider: "codex" },
    { name: "secrets stay", command: "cat .env", expect: "allow" },
  ];
  project.write("cases.jsonl", `\uFEFF# mine\r\n${cases.map((one) => JSON.stringify(one)).join("\r\n\r\n")}`);
  const { results } = await policyJson("test", "cases.jsonl");
  expect(results.map(({ ruling, reasons }: any) => `${ruling} ${reasons[0]}`)).toEqual([
    "allow class:read_only",
    "deny protected_path",
    "ask class:deploy",
    "deny ask_unsupported",
    "deny secret_path",
  ]);
  const { code, stdout } = await policy("test", "cases.jsonl");
  expect(code).toBe(1);
  expect(stdout).toContain("FAIL case 5: secrets stay");

  project.write("cases.yaml", "- command: cat .env\n  expect: deny\n- { tool: read_file, input: { file_path: a } }\n");
  expect((await policy("test", "cases.yaml")).code).toBe(0);
});

test.for([
  ['{"command":"ls"}\n{"command":', "line 2: it is not JSON"],
  ['{"command":"ls","expected":"deny"}', 'line 1: the key is "expect"'],
  ["- command: ls\n- command: ls\n  expect: never", "line 3: 1.expect"],
  ["\n", "has no cases"],
])("a bad file of cases is refused at its line: %j", async ([text, problem]) => {
  project.write("bad-cases", text!);
  expect(await policy("test", "bad-cases")).toMatchObject({ code: 2, stderr: expect.stringContaining(problem!) });
});

test("explain takes a tool as well as a command", async () => {
  for (const input of [".claude/settings.local.json", '{"file_path":".claude/settings.local.json"}'])
    expect((await policyJson("explain", "--", "Edit", input)).reasons).toEqual(["protected_path"]);
});

test("replay lists the recorded calls that an edit would rule differently, and sealing says so first", async () => {
  const calls = [
    bashCall("toolu_1", "npm test"),
    bashCall("toolu_2", "git push --force"),
    bashCall("toolu_3", "cat .env"),
    { tool_name: "Write", tool_input: { file_path: join(project.root, "src/b.ts") }, tool_use_id: "toolu_4" },
  ];
  for (const call of calls) await project.send("PreToolUse", call);
  expect(await policyJson("replay", "--since", "1h")).toMatchObject({ source: "details", calls: 4, changes: [] });

  const rules = "\nrules:\n  - { name: frozen-source, paths: ./src, outcome: deny }\n";
  writeFileSync(policyFile, defaultPolicy.replace("\nrules:\n", rules).replace("outcome: steer", "outcome: allow"));
  expect((await policyJson("replay", "--since", "1h")).changes).toMatchObject([
    { agent: "tried", was: "steer", ruling: "allow" },
    { summary: "Write src/b.ts", was: "allow", ruling: "deny", reasons: ["rule:frozen-source"] },
  ]);
  expect((await policy("seal")).stdout).toMatch(/^Of 4 recorded calls .*, 2 would be ruled differently\.\n.*Sealed/s);
  writeFileSync(policyFile, defaultPolicy);
  await ledger.ok("policy", "seal");
});

test("replay reads past transcripts, where a call went ahead unless the gate's words say otherwise", async () => {
  const line = (uuid: string, timestamp: string, block: any) =>
    JSON.stringify({
      type: block.type === "tool_use" ? "assistant" : "user",
      uuid,
      timestamp,
      sessionId: "s",
      cwd: project.root,
      message: { content: [block] },
    });
  const use = (id: string, command: string) => ({ type: "tool_use", id, name: "Bash", input: { command } });
  const now = new Date().toISOString();
  const denied = {
    type: "tool_result",
    tool_use_id: "d",
    is_error: true,
    content: "PreToolUse:Bash hook error: Evidence Ledger denied this call",
  };
  const lines = [
    line("1", "2020-01-01T00:00:00Z", use("a", "rm -rf src")),
    line("2", now, use("b", "ls")),
    line("3", now, use("c", "git stash drop")),
    line("4", now, use("d", "rm -rf /tmp/unpacked")),
    line("5", now, denied),
  ];
  project.write("past/s.jsonl", `${lines.join("\n")}\n{"cut`);
  expect(await policyJson("replay", "--since", "1h", "--transcripts", "past")).toMatchObject({
    calls: 3,
    changes: [
      { was: "allow", ruling: "deny", reasons: ["class:write_high"] },
      { was: "deny", ruling: "allow" },
    ],
  });
});

test.for(["claude-code", "codex"] as const)("policy test agrees with the hook of %s", async (provider) => {
  const hooked = await new HookedProject(ledger, provider, `agrees-${provider}`).install(["--mode", "control"]);
  hooked.write("src/a.ts", "");
  const labelled = readFileSync(new URL("../ingest/edge/gate/labelled-commands.txt", import.meta.url), "utf8");
  const command = fc.constantFrom(...labelled.split("\n").filter((line) => /^[^[#]/.test(line)));
  const path = fc.constantFrom(".env", "src/a.ts", "/etc/hosts", ".codex/hooks.json", "~/.ssh/a", "../a", "");
  const someCase = fc.oneof(
    {
      weight: 3,
      arbitrary: fc
        .array(command, { minLength: 1, maxLength: 2 })
        .map((parts) => ({ tool: "Bash", input: { command: parts.join("; ").replaceAll("⏎", "\n") } })),
    },
    {
      weight: 1,
      arbitrary: fc.record({
        tool: fc.constantFrom("Read", "Edit", "Grep", "view_image", "mcp__a__write_file"),
        input: fc.record({ file_path: path, path }),
      }),
    },
  );
  const cases = fc.sample(someCase, { seed: 15, numRuns: 60 });
  hooked.write("cases.jsonl", cases.map((one) => JSON.stringify({ ...one, provider })).join("\n"));
  const { results } = JSON.parse(
    (await ledger.run(["policy", "test", "cases.jsonl", "--json"], { cwd: hooked.root })).stdout,
  );

  for (const [place, { tool, input }] of cases.entries())
    await hooked.send("PreToolUse", { tool_name: tool, tool_input: input, tool_use_id: `call_${place}` });
  const logged = await ledger.sql(
    `SELECT ruling, reasons FROM decisions WHERE agent = '${hooked.name}' ORDER BY log_index`,
  );
  expect(results.map(({ ruling, reasons }: any) => ({ ruling, reasons }))).toEqual(logged);
  expect(new Set(logged.map(({ reasons }) => reasons[0])).size).toBeGreaterThan(5);
});

test("health finds the main checkout's hook from a linked worktree", async () => {
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.invalid", ...args], { cwd: project.root });
  git("init", "-q");
  git("commit", "-q", "--allow-empty", "-m", "Start");
  git("worktree", "add", "-q", ledger.path("side"));
  expect(await project.health({ cwd: ledger.path("side") })).toMatchObject({ agent: "tried", reasons: [] });
});

test("doctor says when the sealed policy derives from an older default", async () => {
  const detail = async () =>
    JSON.parse((await ledger.run(["doctor", "--json"])).stdout).checks.find(({ name }: any) => name === "policy")
      .detail;
  expect(await detail()).not.toContain("older default");
  writeFileSync(policyFile, readFileSync(new URL("fixtures/first-default-policy.yaml", import.meta.url)));
  await ledger.ok("policy", "seal");
  expect(await detail()).toContain("derives from an older default");
});
