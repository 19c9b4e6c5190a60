import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cliPath, TestLedger } from "../../support/ledger.js";
import { root } from "../../support/outside.js";
import { startVendors } from "../../support/vendors.js";
import { madeUpKey, needClient, newerNode, runIsolated } from "../driver.js";

test("OpenClaw's default model goes through the gateway, which sees the tool that it asks for", async (context) => {
  needClient(context, "openclaw");
  const ledger = TestLedger.forTest();
  const vendors = await startVendors({ turns: [[{ name: "exec", input: { command: "touch made" } }]] });
  onTestFinished(() => vendors.close());
  const place = { project: ledger.path("project"), home: ledger.path("user") };
  mkdirSync(place.project);
  const wrapper = ["adapters", "run", "--adapter", "openclaw-cli", "--agent", "claw", "--upstream", vendors.url];
  // By default its model calls tools from a script, which the scripted model does not write.
  const client = ["openclaw", "agent", "exec", "Run the scripted steps.", "--json", "--code-mode", "direct"];
  const PATH = `${join(root, ".tools/openclaw/node_modules/.bin")}:${newerNode}:/usr/bin:/bin:/usr/sbin`;
  const env = { ...ledger.env, PATH, OPENAI_API_KEY: madeUpKey };
  const command = [process.execPath, cliPath, ...wrapper, "--", ...client];
  const { code, stdout, stderr } = await runIsolated(command, place, env, { timeout: 360_000 });
  expect(code, stderr).toBe(0);

  expect(existsSync(join(place.project, "made"))).toBe(true);
  expect(new Set(vendors.requests.map(({ key }) => key))).toEqual(new Set([madeUpKey]));
  const { usage } = JSON.parse(stdout);
  const story = await ledger.json("show");
  expect(story.verdict).toBe("verified");
  expect(story.usage).toMatchObject({
    calls: 2,
    callsOnClientsWord: 0,
    inputTokens: usage.input,
    outputTokens: usage.output,
  });
  expect(await ledger.sql("SELECT name FROM tool_coverage")).toEqual([{ name: "exec" }]);
});
