import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cliPath, run, TestLedger } from "../support/ledger.js";
import { root } from "../support/outside.js";
import { startVendors, type Vendors } from "../support/vendors.js";

const ledger = new TestLedger();
let vendors: Vendors;
beforeAll(async () => {
  vendors = await startVendors({ turns: [[{ name: "weather" }]], usage: { input: 31, output: 7 } });
  await ledger.up();
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

test.for([
  ["langchain", "langchain-python", "langchain", true],
  ["langgraph", "langgraph-python", "langchain", true],
  ["openai_agents", "openai-agents-sdk", "openai-agents", true],
  ["llama_index", "llamaindex-python", "llama-index", true],
  // It does not ask for the usage of a stream.
  ["llama_index_streaming", "llamaindex-python", "llama-index", false],
] as const)("%s runs under %s with the right tokens", async ([agent, adapter, environment, hasUsage]) => {
  const PATH = `${join(process.env.CONDA_ENVS ?? "", environment, "bin")}:/usr/bin:/bin`;
  const variables = Object.entries({ ...ledger.env, PATH, HOME: ledger.folder, OPENAI_API_KEY: "made-up-vendor-key" });
  const adapters = (command: string, ...args: string[]) => {
    const words = [process.execPath, cliPath, "adapters", command, "--agent", agent, "--adapter", adapter, ...args];
    return run("env", ["-i", ...variables.map((pair) => pair.join("=")), ...words], { cwd: ledger.folder });
  };
  await adapters("configure", "--route", "/openai", "--model", "gpt-4o", "--mode", "SUPERVISE");
  const program = join(root, "test/agents/frameworks.py");
  const { code, stdout, stderr } = await adapters("run", "--upstream", vendors.url, "--", "python", program, agent);
  expect([code, stdout], stderr).toEqual([0, "MOCK_DONE\n"]);
  expect(vendors.requests.at(-1)?.key).toBe("made-up-vendor-key");
  const tokens = hasUsage ? { input_tokens: 31, output_tokens: 7 } : { input_tokens: null, output_tokens: null };
  const calls = await ledger.sql(`SELECT input_tokens, output_tokens FROM llm_calls WHERE agent = '${agent}'`);
  expect(calls).toEqual([tokens, tokens]);

  const receipt = JSON.parse((await adapters("capabilities", "--json")).stdout);
  expect(receipt.verification.status).toBe("verified");
  expect(receipt.declaration.testedWith).toContain(`${receipt.probe.runtime} ${receipt.probe.version}`);
});
