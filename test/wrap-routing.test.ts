import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { cliPath, run } from "./support/ledger.js";
import { root } from "./support/outside.js";
import { chatCall, vendorKey, Wrapping } from "./support/wrapping.js";

const wrapping = new Wrapping({ turns: [[{ name: "weather" }]], usage: { input: 31, output: 7 } });
const { ledger } = wrapping;
const node = (script: string) => [process.execPath, "-e", script];
const lastRequest = () => wrapping.vendors.requests.at(-1);

test.for([
  ["openai", "generic-cli", "OPENAI_API_KEY"],
  ["anthropic", "generic-cli", "ANTHROPIC_API_KEY"],
  ["genai", "generic-cli", "GEMINI_API_KEY"],
  ["langchain", "langchain-node", "OPENAI_API_KEY"],
  ["agents", "openai-agents-sdk", "OPENAI_API_KEY"],
] as const)("the real %s client runs under %s with the right tokens", async ([agent, adapter, keyVariable]) => {
  const flags = ["--agent", agent, "--adapter", adapter, "--upstream", wrapping.vendors.url];
  const command = [process.execPath, join(root, "test/agents/clients.mjs"), agent];
  const env = { [keyVariable]: vendorKey };
  const { code, stdout, stderr } = await wrapping.run(["adapters", "run", ...flags, "--", ...command], { env });
  expect([code, stdout], stderr).toEqual([0, "MOCK_DONE\n"]);
  expect(stderr).toMatch(/2 model calls, 62 tokens in and 14 out, cost \$0\.000\d+\n/);
  expect(lastRequest()?.key).toBe(vendorKey);
  const calls = await ledger.sql(`SELECT input_tokens, output_tokens, run.kind FROM llm_calls AS call
    JOIN actions AS run ON run.action_id = call.parent_action_id AND run.session_id = call.session_id
    WHERE call.agent = '${agent}'`);
  expect(calls).toEqual(Array(2).fill({ input_tokens: 31, output_tokens: 7, kind: "process" }));
});

test("the shell's own address is the upstream, and a key that the agent finds for itself still works", async () => {
  const script = `process.env.OPENAI_API_KEY ??= "from-a-dotenv-file"; ${chatCall}.then(console.log)`;
  const env = { OPENAI_API_BASE: `${wrapping.vendors.url}/local/v1`, http_proxy: wrapping.vendors.url };
  const checks = `if (process.env.no_proxy !== "127.0.0.1") process.exit(9);`;
  const { stdout, stderr } = await wrapping.run(["--json", "wrap", "any", "--", ...node(checks + script)], { env });
  expect(stdout, stderr).toBe("200\n");
  expect(lastRequest()).toMatchObject({ url: "/local/v1/chat/completions", key: "from-a-dotenv-file" });
  expect(JSON.parse(stderr)).toMatchObject({ agent: "default", usage: { calls: 1, inputTokens: 31 }, warnings: [] });
});

test("a run inside a run keeps the outer key and upstream, and its calls are recorded once", async () => {
  const inner = [process.execPath, cliPath, "wrap", "any", "--agent", "inner", "--", ...node(chatCall)];
  await wrapping.wrap("outer", inner, { env: { OPENAI_API_KEY: `${vendorKey}-outer` } });
  expect(lastRequest()?.key).toBe(`${vendorKey}-outer`);
  const rows = await ledger.sql(`SELECT child.agent, child.kind, parent.agent AS parent FROM actions AS child
    JOIN actions AS parent ON parent.action_id = child.parent_action_id WHERE parent.agent IN ('inner', 'outer') ORDER BY 2`);
  expect(rows.map(Object.values)).toEqual([
    ["inner", "llm", "inner"],
    ["inner", "process", "outer"],
  ]);
});

test("the lease is renewed while the child lives, and revoked after", async () => {
  const script = "console.log(process.env.LEDGER_LEASE); process.stdin.resume()";
  const { wrapper, output, ended } = await wrapping.start("long", script, ["--ttl", "2s"]);
  const lease = output.stdout.trim();
  await sleep(2000);
  await expect.poll(async () => (await ledger.call("/api/v1/lease", lease)).status, { timeout: 20_000 }).toBe(200);
  wrapper.stdin.end();
  await ended;
  expect((await ledger.call("/api/v1/lease", lease)).body.code).toBe("lease_revoked");
});

test("an upstream that is no URL is refused before the child starts, and leaves no lease in force", async () => {
  const words = ["wrap", "any", "--agent", "typo", "--upstream", "localhost:1", "--", "echo", "ran"];
  expect(await wrapping.run(words)).toMatchObject({ code: 2, stdout: "" });
  expect(await ledger.json("lease", "list", "--agent", "typo")).toMatchObject([{ state: "revoked" }]);
});

test("a ledger that stops costs a run five seconds and a warning, and no event", async () => {
  const { wrapper, ended } = await wrapping.start("stopped", "console.log('hello'); process.stdin.resume()");
  await ledger.down();
  wrapper.stdin.end();
  expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining("not in the log after five seconds") });

  ledger.configure("vault: { capture: false }");
  const next = await wrapping.wrap("restarts", ["echo", "hello"]);
  expect(next.stderr).toContain("The ledger is not running. Starting it");
  const { exit, content } = await wrapping.recorded("stopped");
  expect([exit?.phase, `${content("stdout")}`]).toEqual(["completed", "hello\n"]);
  expect(await ledger.json("lease", "list", "--agent", "stopped")).toMatchObject([{ state: "revoked" }]);

  const [, note] = (await wrapping.recorded("restarts")).events;
  expect([note?.name, note?.outputBytes, note?.content]).toEqual(["stdout", 6, undefined]);
});

test("the variables of adapters env route a program that is not wrapped, and stay text in a shell", async () => {
  const model = "it's $(touch owned) `x`";
  await ledger.down();
  ledger.configure(`gateway: { openai: { upstream: "${wrapping.vendors.url}", key: own } }`);
  await ledger.ok("adapters", "configure", "--agent", "daemon", "--adapter", "generic-cli", "--model", model);
  const { stdout: variables } = await wrapping.run(["adapters", "env", "--agent", "daemon"]);
  const script = `${chatCall}.then((status) => console.log(status, process.env.OPENAI_MODEL))`;
  const shell = ["-c", 'eval "$1"; shift; "$@"', "sh", variables, ...node(script)];
  expect((await run("sh", shell, { cwd: ledger.folder, env: wrapping.env })).stdout).toBe(`200 ${model}\n`);
  expect(lastRequest()?.key).toBe("own");
  const [lease] = await ledger.json("lease", "list", "--agent", "daemon");
  expect(Date.parse(lease.expiresAt) - Date.now()).toBeGreaterThan(300 * 86_400_000);
});
