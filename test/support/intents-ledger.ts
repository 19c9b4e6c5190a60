// A test file's ledger, and runtimes on it whose providers are aimed at simulated vendors.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import * as harness from "../../adapters/intents/harness/index.js";
import { type Intents, openIntents } from "../../adapters/intents/index.js";
import { locateHome } from "../../infra/home.js";
import { openEvidence } from "../../ledger/evidence.js";
import { ada, assign, classify, complete, create, generate, greeting, vendorOf } from "./intents.js";
import { cliPath, TestLedger } from "./ledger.js";

export const ledger = new TestLedger();

let serial = 0;
export const actor = "triage";
const grants = [{ actors: [actor, "second"], capabilities: ["*"] }];
export const evidence = () => openEvidence(locateHome(ledger.home));

/** A credential reference whose secret is in the environment of this process and its children. */
export function secret(value: string): string {
  const name = `INTENTS_TEST_${serial++}`;
  process.env[name] = value;
  return `\${${name}}`;
}

/** JSON is YAML. */
export function configOf(config: object): string {
  const path = ledger.path(`intents-${serial++}.yaml`);
  writeFileSync(path, JSON.stringify({ grants, ...config }));
  return path;
}

export async function open(config: object): Promise<Intents> {
  const intents = await openIntents({ home: ledger.home, config: configOf(config) });
  onTestFinished(() => intents.close());
  return intents;
}

const settings = {
  github: [harness.simulatedGitHub, { repository: "acme/app", users: { [ada]: "ada" } }],
  gitlab: [harness.simulatedGitLab, { repository: "acme/app", users: { [ada]: 7 } }],
  openai: [harness.simulatedOpenAi, { model: "small" }],
  anthropic: [harness.simulatedAnthropic, { model: "small" }],
} as const;

export async function simulate(type: keyof typeof settings, start: typeof vendorOf = vendorOf) {
  const vendor = await start(settings[type][0]());
  return { vendor, entry: { type, url: vendor.url, credential: secret(vendor.token), ...settings[type][1] } };
}

export function start(...args: string[]) {
  return spawn(process.execPath, [cliPath, ...args], { env: { ...process.env, ...ledger.env }, stdio: "pipe" });
}

/** The calling code, which is the same whatever is configured. */
export async function work(intents: Intents): Promise<void> {
  const { output, error }: any = await intents.execute({ actor, ...create() });
  expect(error).toBeUndefined();
  const { ref } = output.work;
  expect(await intents.execute({ actor, ...assign(ref) })).toMatchObject({ output: { work: { ref }, assignee: ada } });
  expect(await intents.execute({ actor, ...complete(ref) })).toMatchObject({
    status: "completed",
    output: { work: { ref } },
  });
}

export async function reason(intents: Intents): Promise<void> {
  const written = await intents.execute({ actor, ...generate({ output_schema: greeting }) });
  expect(written).toMatchObject({ output: { content: { greeting: "A simulated answer." } } });
  expect(await intents.execute({ actor, ...classify() })).toMatchObject({ output: { labels: [{ id: "bug" }] } });
}
