import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadIntentsConfig } from "./load.js";

function load(yaml: string | Buffer, dotEnv = "") {
  const folder = mkdtempSync(join(tmpdir(), "ledger-intents-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "intents.yaml"), yaml);
  writeFileSync(join(folder, ".env"), dotEnv);
  return loadIntentsConfig(join(folder, "intents.yaml"), false);
}

const yaml = `# Models
providers:
  - type: openai
    model: \${IT_MODEL}
    url: http://127.0.0.1:\${IT_PORT:-9}/v1
    maxTokens: \${IT_TOKENS}
    credential: \${IT_KEY}
    timeout: 90s

grants:
`;
const dotEnv = '# Local\nexport IT_MODEL="a: [b] $$"\n\nIT_TOKENS = 800 # enough\nIT_KEY=sk-made-up';

test.each([
  ["plain", yaml, dotEnv],
  ["with a BOM and CRLF", `\ufeff${yaml.replaceAll("\n", "\r\n")}`, `\ufeff${dotEnv.replaceAll("\n", "\r\n")}`],
  ["in UTF-16", Buffer.from(`\ufeff${yaml}`, "utf16le"), dotEnv],
])("variables fill in values and leave the credential a reference, in a file that is %s", async (_, text, env) => {
  const { config, variables } = await load(text, env);
  const model = { model: "a: [b] $$", url: "http://127.0.0.1:9/v1", maxTokens: 800 };
  expect(config.providers).toEqual([{ type: "openai", ...model, credential: "${IT_KEY}", timeout: 90_000 }]);
  expect([variables("IT_KEY"), process.env.IT_KEY, config.settleAfter]).toEqual(["sk-made-up", undefined, 300_000]);
});

test("the environment wins over .env", async () => {
  vi.stubEnv("IT_MODEL", "large");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await load(yaml, dotEnv)).config.providers).toMatchObject([{ model: "large" }]);
});

test.each([
  ["    model: ${IT_ABSENT}", /line 3: .*IT_ABSENT is not set/],
  ["    model: a\n    credential: sk-a-real-key", /line 4: .*never the secret/],
  ["    model: a\n    url: https://me:sk-a-real-key@example.com", /line 4: .*in credential/],
  ["    model: a\n    timeout: 30", /line 4: .*like 30s/],
  ["    model: a\n    apiKey: sk-a-real-key", /line 4: .*apiKey/],
  ["    model: a\n  - type: jira", /line 4: .*'github'/],
  ["    model: a\n  - { type: github, repository: acme/.. }", /line 4: .*OWNER\/NAME/],
  ["    model: a\n  - { type: slack, conversations: { 'identity://team/a': general } }", /line 4: .*C0123456789/],
  ["    model: a\n  - { type: mcp }", /line 4: .*command and url/],
  ["    model: a\nversion: 2", /line 4: .*only version 1/],
])("%j is refused by its line, and no secret is quoted", async (lines, message) => {
  const error = await load(`providers:\n  - type: openai\n${lines}\n`).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "config_invalid", message: expect.stringMatching(message) });
  expect(error.message).not.toContain("sk-a-real-key");
});
