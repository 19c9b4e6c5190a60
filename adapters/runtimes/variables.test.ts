import { expect, test } from "vitest";
import { vendors } from "../vendors/list.js";
import { adapterNamed, builtIn } from "./registry.js";
import { type Routing, routingVariables, shellUpstream } from "./variables.js";

const adapter = (id: string) => adapterNamed({ adapters: builtIn, problems: [] }, id);
const [openai] = vendors;

function variables(id: string, shell: NodeJS.ProcessEnv, more: Partial<Routing> = {}) {
  const { routes } = adapter(id);
  const routing = { routes, keyed: routes, model: null, gateway: "G", lease: "L", interactive: false, ...more };
  return routingVariables({ adapter: adapter(id), ...routing }, shell);
}

test("a shell that uses Azure gets Azure's variables, and none of OpenAI's", () => {
  const shell = { AZURE_OPENAI_API_KEY: "key", AZURE_OPENAI_ENDPOINT: "http://127.0.0.1:1" };
  expect(variables("generic-cli", shell, { routes: ["/openai"] })).toStrictEqual({
    AZURE_OPENAI_API_KEY: "L",
    AZURE_OPENAI_ENDPOINT: "G/openai",
  });
  expect(shellUpstream(adapter("generic-cli"), openai, shell, 2)).toMatchObject({
    key: "key",
    url: "http://127.0.0.1:1",
  });
});

test("each of a vendor's key variables that the shell has becomes the lease", () => {
  expect(variables("gemini-cli", { GEMINI_API_KEY: "one", GOOGLE_API_KEY: "two" }, { model: "$& {lease}" })).toEqual({
    GOOGLE_GEMINI_BASE_URL: "G/gemini",
    GEMINI_API_KEY: "L",
    GOOGLE_API_KEY: "L",
    GEMINI_MODEL: "$& {lease}",
  });
});

test("Claude Code at a terminal gets the lease as a token, and a subscriber gets no key at all", () => {
  const routed = { ANTHROPIC_BASE_URL: "G/anthropic", ANTHROPIC_API_KEY: undefined };
  const keyed = variables("claude-cli", { ANTHROPIC_API_KEY: "key" }, { interactive: true });
  expect(keyed).toStrictEqual({ ...routed, ANTHROPIC_AUTH_TOKEN: "L" });
  expect(variables("claude-cli", {}, { interactive: true, keyed: [] })).toStrictEqual(routed);
});

test("what the shell has in an adapter's own variables is the run's key and upstream", () => {
  const shell = { LLM_API_KEY: "own", LLM_BASE_URL: "http://127.0.0.1:1/v1", OPENAI_API_KEY: "other" };
  expect(shellUpstream(adapter("openhands-cli"), openai, shell, 2)).toMatchObject({
    key: "own",
    url: shell.LLM_BASE_URL,
  });
  expect(variables("openhands-cli", shell)).toMatchObject({ LLM_API_KEY: "L", LLM_BASE_URL: "G/openai/v1" });
});
