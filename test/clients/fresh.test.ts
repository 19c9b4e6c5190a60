// Each client as it comes: a fresh home, no settings, and its default model.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { awsLogin, startClouds } from "../support/clouds.js";
import { cliPath, TestLedger } from "../support/ledger.js";
import { startVendors, type Vendors } from "../support/vendors.js";
import { madeUpKey, runIsolated } from "./driver.js";

const ledger = new TestLedger();
let vendors: Vendors;
let clouds: Awaited<ReturnType<typeof startClouds>>;
beforeAll(async () => {
  vendors = await startVendors({ usage: { input: 3000, cached: 1000, output: 100 } });
  [clouds] = await Promise.all([startClouds(vendors.url), ledger.up()]);
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close(), clouds.close()]));

/** Runs `ledger wrap`. Every call that reached the model must have been recorded, with its tokens. */
async function wrap(agent: string, words: string[], env: object, files: Record<string, string> = {}) {
  const place = { project: ledger.path(agent), home: ledger.path(agent) };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(place.home, path)), { recursive: true });
    writeFileSync(join(place.home, path), text);
  }
  vendors.requests.length = clouds.logins.length = 0;
  const command = [process.execPath, cliPath, "wrap", "--agent", agent, ...words];
  const { code, stdout, stderr } = await runIsolated(command, place, { ...ledger.env, ...env });
  expect(code, stderr + stdout).toBe(0);
  const asked = vendors.requests.filter(({ api }) => api);
  expect(asked.length).toBeGreaterThan(0);
  const calls = await ledger.sql(`FROM llm_calls WHERE agent = '${agent}' AND trust = 'observed'`);
  const unpriced = calls.filter(({ cost_usd }) => cost_usd === null).map(({ model }) => model);
  const recorded = calls.filter(({ input_tokens, output_tokens }) => input_tokens === 3000 && output_tokens === 100);
  return {
    stdout,
    stderr,
    asked,
    calls,
    unpriced,
    missed: asked.length - recorded.length,
    keys: [...new Set(asked.map(({ key }) => key))],
  };
}

const claude = (...flags: string[]) => ["claude", ...flags, "--", "claude", "-p", "Hi", "--output-format", "json"];
const sound = { missed: 0, unpriced: [] };

test("Claude Code's default model costs what Claude Code says, and the user is told what routing costs", async () => {
  const run = await wrap("claude", claude("--upstream", vendors.url), { ANTHROPIC_API_KEY: madeUpKey });
  expect(run).toMatchObject({ ...sound, keys: [madeUpKey] });
  const cost = run.calls.reduce((sum, { cost_usd }) => sum + cost_usd, 0);
  expect(cost).toBeCloseTo(JSON.parse(run.stdout).total_cost_usd, 9);
  expect(run.stderr).toMatch(/server-managed settings.*--no-gateway/);
});

test("Claude Code goes its own way with --no-gateway, or when its settings name an address", async () => {
  const env = { ANTHROPIC_API_KEY: madeUpKey };
  const off = await wrap("off", claude("--no-gateway"), { ...env, ANTHROPIC_BASE_URL: vendors.url });
  const files = { ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: vendors.url } }) };
  const own = await wrap("own", claude(), env, files);
  for (const run of [off, own]) expect(run).toMatchObject({ calls: [], keys: [madeUpKey] });
  expect(own.stderr).toContain("settings.json sets ANTHROPIC_BASE_URL");
});

test("Claude Code is recorded on Bedrock, with its calls signed again", async () => {
  const env = { ...awsLogin, CLAUDE_CODE_USE_BEDROCK: "1", ANTHROPIC_BEDROCK_BASE_URL: clouds.url };
  expect(await wrap("bedrock", claude(), env)).toMatchObject(sound);
  expect(new Set(clouds.logins)).toEqual(new Set(["signed"]));
});

test("Claude Code is recorded on Vertex AI", async () => {
  const env = {
    ...{ CLAUDE_CODE_USE_VERTEX: "1", CLAUDE_CODE_SKIP_VERTEX_AUTH: "1", METADATA_SERVER_DETECTION: "none" },
    ...{ CLOUD_ML_REGION: "us-east5", ANTHROPIC_VERTEX_PROJECT_ID: "p", ANTHROPIC_VERTEX_BASE_URL: `${clouds.url}/v1` },
  };
  expect(await wrap("vertex", claude(), env)).toMatchObject(sound);
});

const gemini = (upstream: string) => ["gemini", "--upstream", upstream, "--", "gemini", "-p", "Hi"];
const trusted = { GEMINI_CLI_TRUST_WORKSPACE: "true", METADATA_SERVER_DETECTION: "none" };

test("Gemini CLI starts with no saved sign-in", async () => {
  const run = await wrap("gemini", gemini(vendors.url), { ...trusted, GEMINI_API_KEY: madeUpKey });
  expect(run).toMatchObject({ ...sound, keys: [madeUpKey] });
});

test("Gemini CLI on Vertex AI sends its own key, and not the lease", async () => {
  const env = { ...trusted, GOOGLE_GENAI_USE_VERTEXAI: "true", GOOGLE_API_KEY: madeUpKey };
  expect(await wrap("express", gemini(clouds.url), env)).toMatchObject(sound);
  expect(new Set(clouds.logins)).toEqual(new Set([madeUpKey]));
});

const exec = ["--", "codex", "exec", "--skip-git-repo-check", "Hi"];

test("Codex is recorded with an API key", async () => {
  const run = await wrap("codex", ["codex", "--upstream", vendors.url, ...exec], { CODEX_API_KEY: madeUpKey });
  // No price is published for this model yet, so a budget charges it the estimate.
  expect(run).toMatchObject({ missed: 0, keys: [madeUpKey], unpriced: ["gpt-6.3-astra"] });
});

test("Codex is recorded with a ChatGPT sign-in, whose address has no /v1", async () => {
  const claims = { exp: 4e9, "https://api.openai.com/auth": { chatgpt_plan_type: "pro", chatgpt_account_id: "a" } };
  const token = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;
  const tokens = { id_token: token, access_token: token, refresh_token: "made-up", account_id: "a" };
  const files = {
    ".codex/config.toml": `chatgpt_base_url = "${vendors.url}"`,
    ".codex/auth.json": JSON.stringify({ auth_mode: "chatgpt", tokens, last_refresh: new Date() }),
  };
  const run = await wrap("chatgpt", ["codex", "--upstream", `${vendors.url}/backend-api/codex`, ...exec], {}, files);
  expect(run).toMatchObject({ missed: 0, keys: [token], asked: [{ url: "/backend-api/codex/responses" }] });
});

test("under wrap any, Codex's own provider gets its key, and not the lease", async () => {
  const config = `model = "gpt-6.2-sol"\nmodel_provider = "corp"
    model_providers.corp = { name = "Corp", base_url = "${vendors.url}/llm", env_key = "OPENAI_API_KEY" }`;
  const run = await wrap("corp", ["any", ...exec], { OPENAI_API_KEY: madeUpKey }, { ".codex/config.toml": config });
  expect(run).toMatchObject({ ...sound, keys: [madeUpKey], asked: [{ url: "/llm/responses" }] });
});
