import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { awsLogin, startClouds } from "./support/clouds.js";
import { root } from "./support/outside.js";
import { vendorKey, Wrapping } from "./support/wrapping.js";

const wrapping = new Wrapping({ usage: { input: 1000, output: 100 } });
const { ledger } = wrapping;
let clouds: Awaited<ReturnType<typeof startClouds>>;
beforeAll(async () => void (clouds = await startClouds(wrapping.vendors.url)));
afterAll(() => clouds.close());

function wrap(agent: string, command: string[], env: object, flags = ["--upstream", clouds.url]) {
  const quiet = { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" };
  return wrapping.run(["wrap", "any", "--agent", agent, ...flags, "--", ...command], { env: { ...quiet, ...env } });
}

const sdk = (cloud: string, model: string) => [process.execPath, join(root, "test/agents/clouds.mjs"), cloud, model];
const bedrockKey = { AWS_BEARER_TOKEN_BEDROCK: "made-up-bedrock-key", AWS_REGION: "eu-west-1" };
const profile = "arn:aws:bedrock:eu-west-1:000000000000:application-inference-profile/abc";
const google = "Bearer made-up-google-login";

test.for([
  ["signed", "bedrock", "eu.anthropic.claude-opus-5-6", awsLogin, "signed", "bedrock", 0.0066],
  ["arn", "bedrock", profile, awsLogin, "signed", "bedrock", 0.00495],
  [
    "keyed",
    "bedrock",
    "global.anthropic.claude-sonnet-4-6",
    bedrockKey,
    "Bearer made-up-bedrock-key",
    "bedrock",
    0.0045,
  ],
  ["claude", "vertex", "claude-sonnet-4-5@20250929", {}, google, "vertex-claude", 0.0045],
  ["gemini", "gemini", "gemini-2.5-flash", {}, google, "vertex-gemini", 0.00055],
  ["express", "express", "gemini-2.5-flash", { GOOGLE_API_KEY: vendorKey }, vendorKey, "vertex-gemini", 0.00055],
] as const)("the vendor's SDK reaches its cloud with its own login, and is recorded: %s", async (row) => {
  const [agent, cloud, model, env, login, provider, cost] = row;
  const { stdout, stderr } = await wrap(agent, sdk(cloud, model), env);
  expect(stdout, stderr).toContain("MOCK_DONE MOCK_DONE\n");
  expect(clouds.logins.splice(0)).toEqual([login, login]);
  const call = { provider, requested_model: model, state: "completed", input_tokens: 1000, output_tokens: 100 };
  const rows = await ledger.sql(`FROM llm_calls WHERE agent = '${agent}'`);
  expect(rows).toMatchObject(Array(2).fill({ ...call, cost_usd: expect.closeTo(cost, 9) }));
});

test("a call that is signed with other credentials is refused, and never sent as the shell's user", async () => {
  const command = ["env", "AWS_ACCESS_KEY_ID=AKIAOTHER", ...sdk("bedrock", "anthropic.claude-opus-5-6")];
  const { code, stderr } = await wrap("other", command, awsLogin);
  expect([code, clouds.logins]).toEqual([1, []]);
  expect(stderr).toContain("credentials that the gateway was not given");
});

test("with --no-gateway the agent keeps its keys and addresses, and the log says so", async () => {
  const env = { ...awsLogin, OPENAI_API_KEY: vendorKey, ANTHROPIC_BASE_URL: clouds.url };
  const { stdout } = await wrap("direct", ["env"], env, ["--no-gateway"]);
  const routing = stdout.split("\n").filter((line) => /^\w+_(?:API_KEY|BASE_URL|API_BASE)=/.test(line));
  expect(routing.sort()).toEqual([`ANTHROPIC_BASE_URL=${clouds.url}`, `OPENAI_API_KEY=${vendorKey}`]);
  const { events, content } = await wrapping.recorded("direct");
  expect(events.map(({ cause }) => cause)).toContain("gateway_off");
  for (const secret of [vendorKey, awsLogin.AWS_SECRET_ACCESS_KEY])
    expect(`${content("stdout")}`).not.toContain(secret);
  expect((await wrap("direct", ["env"], {}, ["--no-gateway", "--upstream", clouds.url])).code).toBe(2);
});

test("a framework's hook under the wrapper gives one row for each model call", async () => {
  const script = `import { ChatOpenAI } from "@langchain/openai";
    import { Agent } from "@openai/agents";
    import { ledgerCallbacks } from "evidence-ledger/langchain";
    import { recordRunner } from "evidence-ledger/openai-agents";
    const model = new ChatOpenAI({ model: "gpt-4o", callbacks: [ledgerCallbacks()] });
    await model.invoke("Hi");
    for await (const _ of await model.stream("Hi"));
    await recordRunner().run(new Agent({ name: "a", model: "gpt-4o" }), "Hi");`;
  const args = [...wrapping.words("hooked"), process.execPath, "--input-type=module", "-e", script];
  const env = { OPENAI_API_KEY: vendorKey, OPENAI_AGENTS_DISABLE_TRACING: "1" };
  const { stderr } = await wrapping.run(args, { cwd: root, env });
  expect(stderr).toContain("3 model calls, 3000 tokens in");
  const count = async (from: string) => (await ledger.sql(`FROM ${from} agent = 'hooked'`)).length;
  expect([await count("actions WHERE kind = 'llm' AND"), await count("llm_calls WHERE")]).toEqual([6, 3]);
});
