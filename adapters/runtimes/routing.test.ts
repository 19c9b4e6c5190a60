import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { targetOf, upstreamHeaders } from "../../ingest/edge/gateway/target.js";
import { vendors } from "../vendors/list.js";
import { adapterNamed, builtIn } from "./registry.js";
import { routingOf } from "./routing.js";

/** Routes a command in a folder that is also each client's home. */
function routed(id: string, words: string, variables: object = {}, files: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "ledger-routing-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const homes = { CLAUDE_CONFIG_DIR: folder, CODEX_HOME: folder, GEMINI_CLI_HOME: folder };
  const shell = { ...homes, GEMINI_CLI_SYSTEM_SETTINGS_PATH: join(folder, "system.json"), ...variables };
  const adapter = adapterNamed({ adapters: builtIn, problems: [] }, id);
  const choice = { agent: "a", adapter, routes: adapter.routes, model: null, upstream: undefined, gatewayPort: 1 };
  const routing = routingOf({
    ...choice,
    shell,
    folder,
    command: words.split(" ") as any,
    config: { gateway: { vendors: {} } } as any,
  });
  return {
    folder,
    ...routing,
    ...routing.launch({ gateway: "G", lease: "L", isKeyed: () => true, interactive: true }),
  };
}

const bedrock = { CLAUDE_CODE_USE_BEDROCK: "1", ANTHROPIC_API_KEY: "k" };
const keys = { AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "s" };
const settings = (env: object) => ({ ".claude/settings.json": JSON.stringify({ env }) });

test.for<[string, string, string, object, Record<string, string>?]>([
  ["ANTHROPIC_BASE_URL", "claude-cli", "claude", { ANTHROPIC_API_KEY: "k" }, settings({ ANTHROPIC_BASE_URL: "x" })],
  ["--settings sets", "generic-cli", 'claude --settings={"env":{"ANTHROPIC_BASE_URL":"x"}}', {}],
  ["CLAUDE_CODE_USE_FOUNDRY", "claude-cli", "claude", { CLAUDE_CODE_USE_FOUNDRY: "true" }],
  ["AWS profile", "claude-cli", "claude", {}, settings({ CLAUDE_CODE_USE_BEDROCK: 1 })],
  ["AWS profile", "claude-cli", "claude", { ...bedrock, ...keys, AWS_PROFILE: "work" }],
  ["AWS_REGION", "claude-cli", "claude", { ...bedrock, AWS_BEARER_TOKEN_BEDROCK: "b" }],
  ["AWS_USE_FIPS_ENDPOINT", "claude-cli", "claude", { ...bedrock, ...keys, AWS_USE_FIPS_ENDPOINT: "true" }],
  [
    "Google account",
    "gemini-cli",
    "gemini",
    {},
    { ".gemini/settings.json": '{"security":{"auth":{"selectedType":"oauth-personal"}}}' },
  ],
  ["no saved sign-in", "gemini-cli", "gemini", {}],
  ["not valid JSON", "gemini-cli", "gemini", { GEMINI_API_KEY: "k" }, { ".gemini/settings.json": "{" }],
  ["--oss", "codex-cli", "codex --oss", {}],
  ["provider ollama", "codex-cli", "codex -c model_provider=ollama", {}],
  ["openai_base_url", "generic-cli", "codex exec -c openai_base_url=http://127.0.0.1:2", { OPENAI_API_KEY: "k" }],
  ["does not name codex", "codex-cli", "./nightly.sh", {}],
])("a client that cannot be routed is left alone, and the reason names %s", ([reason, id, words, shell, files]) => {
  const { unroutable, variables, keys: held, upstreams, command } = routed(id, words, shell, files);
  expect(unroutable).toContain(reason);
  expect([Object.keys(variables), held, upstreams, command.join(" ")]).toEqual([[], [], {}, words]);
});

test("the loss of server-managed settings is mentioned only where routing causes it", () => {
  expect(routed("claude-cli", "claude").notice).toContain("--no-gateway");
  for (const shell of [
    { ANTHROPIC_BASE_URL: "http://127.0.0.1:2" },
    { ...bedrock, ...keys },
    { CLAUDE_CODE_USE_VERTEX: "1" },
  ])
    expect(routed("claude-cli", "claude", shell)).toMatchObject({ notice: undefined, unroutable: undefined });
});

test("Gemini CLI's sign-in is saved beside the user's own settings, and never replaces a saved one", () => {
  const after = (text: string) => {
    const { folder, notice } = routed(
      "gemini-cli",
      "gemini",
      { GEMINI_API_KEY: "k" },
      { ".gemini/settings.json": text },
    );
    return [readFileSync(join(folder, ".gemini/settings.json"), "utf8"), notice];
  };
  expect(after('{\n  // mine\n  "ui": {}\n}\n')).toEqual([
    expect.stringMatching(/mine.*"ui".*"selectedType": "gemini-api-key"/s),
    expect.stringContaining("settings.json now says"),
  ]);
  const saved = '{"security":{"auth":{"selectedType":"vertex-ai"}}}';
  expect(after(saved)).toEqual([saved, undefined]);
});

test("Google's SDK gets an address for Vertex AI only where it will still name its project or key", () => {
  const address = (shell: object) => routed("generic-cli", "python", shell).variables.GOOGLE_VERTEX_BASE_URL;
  const shells = [{}, { GOOGLE_API_KEY: "k" }, { GOOGLE_CLOUD_PROJECT: "p", GOOGLE_CLOUD_LOCATION: "global" }];
  expect(shells.map(address)).toEqual([undefined, "G/L/vertex-gemini", "G/L/vertex-gemini"]);
});

test("Codex's own provider is followed through a profile, and it keeps its key", () => {
  const files = {
    "config.toml": '\ufeff[model_providers.corp]\r\nbase_url = "http://127.0.0.1:2/llm" # ours\r\n',
    "work.config.toml": 'model_provider = "corp"',
  };
  const { command, upstreams, variables } = routed(
    "codex-cli",
    "npx @openai/codex@latest -p work",
    { OPENAI_API_KEY: "k" },
    files,
  );
  expect(command.slice(0, 6)).toEqual([
    "npx",
    "@openai/codex@latest",
    "-c",
    'model_providers.corp.base_url="G/openai/v1"',
    "-c",
    'model_providers.corp.env_http_headers.x-ledger-lease="LEDGER_LEASE"',
  ]);
  expect([upstreams, variables]).toEqual([{ openai: { url: "http://127.0.0.1:2/llm", isExact: true } }, {}]);
});

test("Codex gets its lease in a variable, where ps does not show it, and the gateway passes on only the project", () => {
  const { launch } = routed("codex-cli", "codex", { OPENAI_PROJECT: "proj_own" });
  const lease = `evl_${"a".repeat(43)}`;
  const { command, variables } = launch({ gateway: "G", lease, isKeyed: () => false, interactive: true });
  expect(command.join(" ")).not.toContain(lease);
  const headers = { authorization: "Bearer own", "openai-project": variables.OPENAI_PROJECT };
  const target = targetOf(vendors, "/openai/v1/responses", headers);
  expect(target.lease).toBe(lease);
  expect(upstreamHeaders(target, headers, {} as any)).toEqual({ ...headers, "openai-project": "proj_own" });
});
