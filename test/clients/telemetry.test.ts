import { mkdirSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestLedger } from "../support/ledger.js";
import { type ClientName, runScript, type Script } from "./driver.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

/** Runs a client that exports to the bridge, and gives the states of its tool calls and its model calls' tokens. */
async function traced(agent: ClientName, turns: Script["turns"], variables: object, flags?: string[]) {
  const place = { project: ledger.path(agent), home: ledger.path(`${agent}-home`) };
  mkdirSync(place.project);
  const env = {
    ...variables,
    OTEL_EXPORTER_OTLP_HEADERS: `authorization=Bearer ${await ledger.lease(agent, "events:write")}`,
  };
  const { code, stderr, requests } = await runScript(agent, place, { turns }, { env, ...(flags && { flags }) });
  expect(code, stderr).toBe(0);
  expect(stderr).not.toMatch(/OTLP|Not Found|^\s+at /m);
  const tools = await ledger.sql(
    `SELECT state FROM actions WHERE agent = '${agent}' AND kind = 'tool' ORDER BY requested_at`,
  );
  const calls = await ledger.sql(`SELECT input_tokens, output_tokens FROM llm_calls WHERE agent = '${agent}'`);
  expect(calls).toEqual(
    Array(requests.filter(({ reply }) => reply).length).fill({ input_tokens: 10, output_tokens: 5 }),
  );
  return tools.map(({ state }) => state);
}

test("Gemini CLI's spans become its calls, and its logs and metrics cause no error", async () => {
  const turns = [[{ shell: "echo one" }], [{ shell: "exit 3" }], [{ name: "read_file", input: { file_path: "none" } }]];
  const states = await traced("gemini-cli", turns, {
    GEMINI_TELEMETRY_ENABLED: "true",
    GEMINI_TELEMETRY_TRACES_ENABLED: "true",
    GEMINI_TELEMETRY_OTLP_PROTOCOL: "http",
    GEMINI_TELEMETRY_OTLP_ENDPOINT: ledger.urls.bridge,
  });
  expect(states).toEqual(["completed", "failed", "failed"]);
});

test("Claude Code's spans say which of its calls failed, and which it refused", async () => {
  const turns = [
    [{ shell: "echo one" }],
    [{ shell: "ls none" }],
    [{ name: "Write", input: { file_path: "a", content: "" } }],
  ];
  const variables = {
    CLAUDE_CODE_ENABLE_TELEMETRY: "1",
    CLAUDE_CODE_ENHANCED_TELEMETRY_BETA: "1",
    OTEL_TRACES_EXPORTER: "otlp",
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_ENDPOINT: ledger.urls.bridge,
  };
  const flags = ["--permission-mode", "default", "--allowedTools", "Bash"];
  expect(await traced("claude-code", turns, variables, flags)).toEqual(["completed", "failed", "denied"]);
});
