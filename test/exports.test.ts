// The package's public names. Each is a promise to users: add to these lists freely, and take nothing out.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Action } from "../adapters/sdk/action.js";
import { Client } from "../adapters/sdk/client.js";
import { run } from "./support/ledger.js";
import { needProgram, root } from "./support/outside.js";

const promised: Record<string, { values: string; types: string }> = {
  ".": {
    values: "createClient flush logTrace subscribe wrapFetch",
    types: `Action Client ClientOptions Details Facts Outcome Proof Receipt SubscribeOptions SubscribedEntry Trace
      WrapFetchOptions`,
  },
  "./verify": { values: "verifyBundle", types: "BundleReport BundleSource VerifyBundleOptions" },
  "./agents": {
    values: `callableAdapter checkConformance createCanary httpAdapter llmAdapter mcpProxyAdapter subprocessAdapter
      wrapCallableTools`,
    types: `AgentAdapter AgentContext AgentTask AgentTrace CallableAgent CallableOptions Canary ConformanceOptions
      ConformanceReport Environment HttpOptions LlmOptions McpProxyOptions NetworkRule RecordingOptions
      SubprocessOptions Tool TraceEvent`,
  },
  "./langchain": { values: "langChainAdapter ledgerCallbacks wrapLangChainTools", types: "LangChainOptions" },
  "./openai-agents": {
    values: "openAIAgentsAdapter recordAgent recordRunner wrapOpenAIAgentTools",
    types: "OpenAIAgentsOptions",
  },
  "./intents": {
    values: "ProviderError capabilities defineProvider exchange implement openIntents",
    types: `Call Capability Intent IntentResult Intents IntentsOptions ModelAdapter ModelRequest ModelResponse Provider
      ReconcileCall ToolAdapter`,
  },
  "./intents/harness": {
    values: `providerChecks simulateVendor simulatedAnthropic simulatedGitHub simulatedGitLab simulatedOpenAi
      simulatedSlack`,
    types: "Check Fault SimulatedVendor Subject VendorApi",
  },
};

const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const words = (text: string) => text.trim().split(/\s+/).sort();
const node = (source: string) => run(process.execPath, ["--input-type=module", "-e", source], { cwd: root });

test("the package has these entry points and no other", () => {
  expect(Object.keys(exports)).toEqual([...Object.keys(promised), "./proto/*", "./package.json"]);
});

test.for(Object.entries(promised))("%s has its promised names and no other", async ([path, { values, types }]) => {
  const { stdout } = await node(`console.log(Object.keys(await import("evidence-ledger${path.slice(1)}")).join(" "))`);
  expect(words(stdout)).toEqual(words(values));
  const declarations = readFileSync(join(root, exports[path].replace(/js$/, "d.ts")), "utf8");
  const exported = /^export (?:(?:type )?\{(.+?)\}|(?:declare )?\w+ (\w+))/gm;
  const names = [...declarations.matchAll(exported)].map(([, list, one]) => one ?? list?.replace(/\btype |,/g, ""));
  expect(words(names.join(" "))).toEqual(words(`${values} ${types}`));
});

test("a client and an action have their promised methods", () => {
  const methods = [Client, Action].map(({ prototype }) => Object.getOwnPropertyNames(prototype).sort());
  expect(methods).toEqual([
    words("constructor flush note record start with"),
    words("constructor complete decide fail finish note receipts"),
  ]);
});

test("the Python package has its promised names and no other", async (context) => {
  // The frameworks are not installed here, so their modules are read and not imported.
  const source = `
import ast, json, pathlib, evidence_ledger as package
public = lambda owner: " ".join(name for name in dir(owner) if name[0] != "_")
names = {"package": public(package), "Client": public(package.Client), "Action": public(package.Action)}
names["Receipt"] = " ".join(package.Receipt.__dataclass_fields__)
for path in pathlib.Path(package.__file__).parent.glob("[a-z]*.py"):
    body = ast.parse(path.read_text()).body
    names[path.stem] = " ".join(name for name in (getattr(one, "name", "_") for one in body) if name[0] != "_")
print(json.dumps(names))`;
  const env = { PYTHONPATH: join(root, "dist/adapters/python") };
  const { stdout } = await run(needProgram(context, "python3"), ["-S", "-B", "-c", source], { env });
  expect(JSON.parse(stdout)).toEqual({
    package: "Action Client Receipt flush log_trace wrap_fetch",
    Client: "action flush note",
    Action: "complete fail finish",
    Receipt: "state index checkpoint code message",
    crewai: "record_tools",
    langchain: "LedgerCallbackHandler",
    llama_index: "record_tools",
    openai_agents: "record_tools",
  });
});

test("importing the agent adapters loads no framework, database or server", async () => {
  const hook = `export function resolve(name, context, next) {
    if (/langchain|openai|modelcontext|duckdb|fastify/.test(name)) throw new Error("loaded " + name);
    return next(name, context);
  }`;
  const url = JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`);
  const importing = (name: string) => node(`(await import("node:module")).register(${url}); await import("${name}")`);
  expect(await importing("evidence-ledger/agents")).toMatchObject({ code: 0 });
  expect((await importing("evidence-ledger/langchain")).stderr).toContain("loaded");
});
