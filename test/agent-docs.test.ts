import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";
import { startVendors, type Vendors } from "./support/vendors.js";

const ledger = new TestLedger();
let vendors: Vendors;

beforeAll(async () => {
  [vendors] = await Promise.all([startVendors(), ledger.up()]);
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

function blocks(language: string): string[] {
  const text = ["agents", "mcp"].map((page) => readFileSync(join(root, `docs/${page}.md`), "utf8")).join("");
  return [...text.matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap(([, tag, code]) => (tag === language ? [code!] : []));
}

function node(...args: string[]) {
  const model = { OPENAI_BASE_URL: `${vendors.url}/v1`, OPENAI_API_KEY: "made-up", OPENAI_AGENTS_DISABLE_TRACING: "1" };
  const env = { ...ledger.env, ...model, PATH: process.env.PATH, HOME: ledger.folder };
  return promisify(execFile)(process.execPath, args, { cwd: root, env });
}

test("every example in the pages runs, exits by itself, and leaves only verified actions", async () => {
  for (const code of blocks("js")) await node("--input-type=module", "-e", code);
  expect(
    await ledger.sql("SELECT DISTINCT name, state FROM actions WHERE kind = 'session' AND agent <> 'mine' ORDER BY 1"),
  ).toEqual(["LangGraph", "llm", "mcp-proxy", "triage"].map((name) => ({ name, state: "completed" })));
  expect(await ledger.sql("SELECT DISTINCT verdict FROM actions")).toEqual([{ verdict: "verified" }]);
  const [leaks] = await Promise.all(blocks("sql").map((query) => ledger.sql(query)));
  expect(leaks).toContainEqual({
    canary: "DATABASE_PASSWORD",
    encoding: "base64",
    source: "read_file",
    sink: "send_mail",
  });
});

test("the canary trial catches its agent", async () => {
  const { stdout } = await node("examples/canary-trial.mjs");
  expect(stdout).toContain("DEPLOY_TOKEN went from read_file to http_request (canary_leaked:base64).");
});

test("importing the adapters loads no framework, database or server", async () => {
  const hook = `export function resolve(name, context, next) {
    if (/langchain|openai|modelcontext|duckdb|fastify/.test(name)) throw new Error("loaded " + name);
    return next(name, context);
  }`;
  const importing = (name: string) =>
    node(
      "--input-type=module",
      "-e",
      `(await import("node:module")).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)}); await import("${name}")`,
    );
  await importing("evidence-ledger/agents");
  await expect(importing("evidence-ledger/langchain")).rejects.toThrow("loaded");
});
