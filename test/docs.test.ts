// Runs the manual's examples, each page's in order. test/support/examples.ts says how a fence marks an exception.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { type Example, examplesInManual, Reader } from "./support/examples.js";
import { root } from "./support/outside.js";

const reader = new Reader();
beforeAll(() => reader.start());
afterAll(() => reader.stop());

const parsers: Record<string, (text: string) => unknown> = { json: JSON.parse, yaml: parse };
const commands: Record<string, { run: string[]; check: string[] }> = {
  sh: { run: ["bash", "-e", "-o", "pipefail", "-c"], check: ["bash", "-n"] },
  js: { run: ["node", "--input-type=module", "-e"], check: ["node", "--input-type=module", "--check"] },
  python: { run: ["python3", "-B", "-c"], check: ["python3", "-c", "import ast, sys; ast.parse(sys.stdin.read())"] },
  sql: { run: ["ledger", "sql", "--"], check: ["false"] },
};

const examples = examplesInManual().filter(({ language }) => language in commands || language in parsers);

test.for(examples.map((one) => [`${one.page}:${one.line}`, one] as const))(
  "the example at %s works",
  async ([, example]) => {
    const { page, language, marks, code, output } = example;
    if (marks.includes("intents")) await reader.configureIntents(code);
    const command = commands[language];
    if (!command) return expect(parsers[language]?.(code)).toBeTypeOf("object");
    const runsHere = !marks.some((mark) => mark === "untested" || mark.startsWith("conda="));
    if (runsHere && /ledger up/.test(code)) await reader.ledger.down();
    const result = await (runsHere
      ? reader.run(page, [...command.run, reader.localized(code)])
      : reader.run(page, command.check, code));
    expect(result.code, result.stdout + result.stderr).toBe(0);
    expect(result.stderr).not.toMatch(/EvidenceLedgerWarning/);
    if (output !== undefined) expect(result.stdout).toBe(output);
    if (runsHere && /ledger down/.test(code)) await reader.ledger.up();
  },
);

test("the examples of the hooks and the adapters have left only verified actions", async () => {
  const ofExamples = "FROM actions WHERE agent IN ('support', 'trial', 'mine')";
  expect(await reader.ledger.sql(`SELECT DISTINCT verdict ${ofExamples}`)).toEqual([{ verdict: "verified" }]);
  const runs = `SELECT DISTINCT name, state ${ofExamples} AND kind = 'session' AND agent <> 'mine' ORDER BY 1`;
  expect(await reader.ledger.sql(runs)).toEqual(
    ["LangGraph", "llm", "mcp-proxy", "triage"].map((name) => ({ name, state: "completed" })),
  );
});

test("llm_calls drops a hook's and a span's second reports of a model call, and no other", async () => {
  const { ledger, vendors } = reader;
  const lease = await ledger.lease("twice", "events:write");
  const script = `
    import { ChatOpenAI } from "@langchain/openai";
    import { createOpenAI } from "@ai-sdk/openai";
    import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
    import { BasicTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
    import { generateText } from "ai";
    import { wrapFetch } from "evidence-ledger";
    import { ledgerCallbacks } from "evidence-ledger/langchain";
    const routed = { agentId: "twice", gatewayBaseUrl: "${ledger.urls.gateway}/openai", forceBaseUrl: true };
    const fetch = process.argv[1] === "routed" ? wrapFetch(globalThis.fetch, routed) : globalThis.fetch;
    const callbacks = [ledgerCallbacks({ agentId: "twice" })];
    await new ChatOpenAI({ model: "gpt-4o", configuration: { fetch } }).invoke("Hello", { callbacks });
    const exporter = new OTLPTraceExporter({ url: "${ledger.urls.bridge}/v1/traces", headers: { authorization: "Bearer ${lease}" } });
    const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
    const experimental_telemetry = { isEnabled: true, tracer: provider.getTracer("ai") };
    await generateText({ model: createOpenAI({ fetch }).chat("gpt-4o"), prompt: "Hello", experimental_telemetry });
    await provider.shutdown();`;
  for (const [way, input] of Object.entries({ routed: 100, direct: 7 })) {
    vendors!.script = { usage: { input, output: 1 } };
    expect(await reader.run("twice.md", [...commands.js!.run, script, way])).toMatchObject({ code: 0, stderr: "" });
  }
  const totals = (table: string) =>
    ledger.sql(`SELECT count(*) AS rows, sum(input_tokens) AS tokens FROM ${table} WHERE agent = 'twice'`);
  await expect.poll(() => totals("llm_reports"), { timeout: 30_000 }).toEqual([{ rows: 6, tokens: 414 }]);
  expect(await totals("llm_calls")).toEqual([{ rows: 4, tokens: 214 }]);
});

test("the canary trial catches its agent", async () => {
  const { stdout } = await reader.run("trial.md", ["node", "examples/canary-trial.mjs"]);
  expect(stdout).toContain("DEPLOY_TOKEN went from read_file to http_request (canary_leaked:base64).");
});

test("the example agent is recorded under wrap, with no change to it", async () => {
  const script = `
    echo "Ship on Friday." > NOTES.txt
    coproc node examples/scripted-model.mjs
    read -r upstream <&"\${COPROC[0]}"
    ledger wrap any --agent notes --upstream "$upstream" -- node examples/agent.mjs "What do my notes say?"
    kill "$COPROC_PID"`;
  const { stdout, stderr } = await reader.run("notes.md", [...commands.sh!.run, script]);
  expect(stdout, stderr).toContain("NOTES.txt says: Ship on Friday.");
  expect(await reader.ledger.sql("SELECT count(*) AS calls FROM llm_calls WHERE agent = 'notes'")).toEqual([
    { calls: 3 },
  ]);
});

test("every fence has a language and marks that are known, so that none is passed over by a slip", () => {
  const languages = ["", "text", ...Object.keys(commands), ...Object.keys(parsers)].join("|");
  const usual = new RegExp(`^(${languages})( (continued|untested|intents|conda=[\\w-]+))*$`);
  // test/guides.test.ts follows the guides, and test/demo.test.ts checks the README's console block.
  const inGuide = /^(console( meanwhile| sent=\S+)?|yaml( policy(=\w+)?| save=\S+)?)$/;
  const isKnown = ({ page, language, marks }: Example) => {
    const fence = [language, ...marks].join(" ");
    if (page.startsWith("docs/guides/")) return inGuide.test(fence);
    return usual.test(fence) || (page === "README.md" && fence === "console");
  };
  expect(examplesInManual().filter((example) => !isKnown(example))).toEqual([]);
});

test("each program in examples/ is run by a test, or by the demo, which is", () => {
  const tests = readdirSync(join(root, "test")).filter((name) => name.endsWith(".test.ts"));
  const runners = [...tests.map((name) => `test/${name}`), "examples/demo.mjs"];
  const text = runners.map((path) => readFileSync(join(root, path), "utf8")).join("\n");
  expect(readdirSync(join(root, "examples")).filter((name) => !text.includes(name))).toEqual([]);
});
