import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { run, TestLedger } from "../support/ledger.js";
import { root } from "../support/outside.js";
import { startVendors } from "../support/vendors.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

const ask = (city: string) => ({ id: city, name: "weather", input: { city } });

test.for([
  ["langchain", "langchain", "raised"],
  ["langgraph", "langchain", "told"],
  ["openai_agents", "openai-agents", "told"],
  ["openai_agents_handoff", "openai-agents", "told"],
  ["llama_index", "llama-index", "told"],
] as const)(
  "%s's parallel calls keep their ids, and its failed tool is failed",
  async ([agent, environment, error]) => {
    const handoff = agent.endsWith("handoff") ? [[{ name: "transfer_to_forecaster" }]] : [];
    const vendors = await startVendors({ turns: [...handoff, [ask("Oslo"), ask("Lima")], [ask("Atlantis")]] });
    onTestFinished(() => vendors.close());
    const variables = Object.entries({
      ...ledger.env,
      HOME: ledger.folder,
      PYTHONPATH: join(root, "dist/adapters/python"),
      OPENAI_API_KEY: "made-up",
      OPENAI_BASE_URL: `${vendors.url}/v1`,
      OPENAI_API_BASE: `${vendors.url}/v1`,
      OPENAI_AGENTS_DISABLE_TRACING: "1",
    });
    const python = [
      join(process.env.CONDA_ENVS ?? "", environment, "bin/python"),
      join(root, "test/conda/tools.py"),
      agent,
    ];
    const { code, stdout, stderr } = await run("env", ["-i", ...variables.map((pair) => pair.join("=")), ...python]);
    expect([code, stdout], stderr).toEqual([0, `${error} True\n`]);
    const query = `SELECT call_id, name, state, verdict FROM actions WHERE agent = '${agent}' ORDER BY call_id`;
    const row = (call_id: string, state: string) => ({ call_id, name: "weather", state, verdict: "verified" });
    expect(await ledger.sql(query)).toEqual([
      row("Atlantis", "failed"),
      row("Lima", "completed"),
      row("Oslo", "completed"),
    ]);
  },
);
