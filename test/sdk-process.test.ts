// The Node SDK as an installed package: what it loads, how it lets a process end, and what it keeps meanwhile.
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { run, TestLedger } from "./support/ledger.js";
import { needProgram, root } from "./support/outside.js";
import { eventsOf, installPackage, textUnder } from "./support/sdk.js";

const ledger = new TestLedger();
beforeAll(() => installPackage(ledger.folder));
afterAll(() => ledger.dispose());

function script(body: string, env: Record<string, string> = {}, ...flags: string[]) {
  const source = `import * as sdk from "evidence-ledger";\n${body}`;
  const args = [...flags, "--input-type=module", "-e", source];
  return run(process.execPath, args, { cwd: ledger.folder, env: { ...ledger.env, ...env } });
}
const record = (agentId: string, name: string) =>
  `sdk.createClient({ agentId: "${agentId}", session: "chat 7" }).record({ name: "${name}", input: "SECRET" }, () => "SECRET");`;

test("with no ledger yet, events wait on disk without their content, even past process.exit", async () => {
  expect(await script(record("early", "first"))).toMatchObject({ code: 0, stderr: "" });
  expect(await script(`${record("early", "second")} process.exit(7);`)).toMatchObject({ code: 7 });
  expect(textUnder(join(ledger.home, "spool"))).not.toMatch(/SECRET|chat 7/);
  await ledger.up();
  expect(eventsOf(ledger, "early").map(({ name, late }) => [name, late])).toEqual(
    ["first", "first", "second", "second"].map((name) => [name, true]),
  );
});

test("a remote producer's spool is sent in order under a later lease, and a hung ledger does not hold it up", async () => {
  let isHung = true;
  const { port } = new URL(ledger.urls.bridge);
  const relay = createServer((socket) => {
    socket.on("error", () => {});
    if (isHung) socket.resume();
    else socket.pipe(connect(Number(port), "127.0.0.1")).pipe(socket);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  const remote = { LEDGER_HOME: ledger.path("far"), LEDGER_URL: `http://127.0.0.1:${(relay.address() as any).port}` };
  const under = async () => ({ ...remote, LEDGER_LEASE: await ledger.lease("far", "events:write") });

  const hung = await script(record("far", "first"), await under());
  expect(hung).toMatchObject({ code: 0, stderr: expect.stringContaining("Events wait in") });
  expect(textUnder(ledger.path("far"))).not.toMatch(/SECRET|evl_/);
  isHung = false;
  const flushed = await script(`${record("far", "second")} console.log(await sdk.flush(60000));`, await under());
  expect(flushed.stdout).toBe("true\n");
  const events = eventsOf(ledger, "far");
  expect(events.map(({ name }) => name)).toEqual(["first", "first", "second", "second"]);
  expect(new Set(events.map(({ sessionId }) => sessionId))).toEqual(new Set([eventsOf(ledger, "early")[0]?.sessionId]));
  expect([events[0]?.inputBytes, events[0]?.inputDigest]).toEqual([8, undefined]);
});

test("a wrapped run's variables give the agent, the session and the parent", async () => {
  const session = `ses_${"a".repeat(32)}`;
  const env = { LEDGER_URL: ledger.urls.bridge, LEDGER_SESSION: session, LEDGER_PARENT_ACTION: "run-1" };
  const trace = 'sdk.logTrace({ agentId: "other", type: "tool_call", data: { tool: "read_file" } });';
  await script(trace, { ...env, LEDGER_LEASE: await ledger.lease("wrapped", "events:write") });
  await expect
    .poll(() => eventsOf(ledger, "wrapped"), { timeout: 30_000 })
    .toMatchObject([{ name: "read_file", claimedAgent: "other", sessionId: session, parentActionId: "run-1" }]);
  expect(await script(trace, env)).toMatchObject({ code: 0, stderr: expect.stringContaining("needs a lease") });
});

test("neither a blocked event loop nor an unusable spool folder costs an event or a digest", async () => {
  writeFileSync(ledger.path("a-file"), "");
  const block = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);";
  const LEDGER_LEASE = await ledger.lease("diskless", "events:write");
  const env = { LEDGER_URL: ledger.urls.bridge, LEDGER_LEASE, LEDGER_OUTBOX: ledger.path("a-file") };
  expect(await script(`${record("diskless", "only")} ${block}`, env)).toMatchObject({ code: 0 });
  expect(eventsOf(ledger, "diskless")).toMatchObject([{ inputDigest: expect.any(String) }, { phase: "completed" }]);
});

test("importing it loads no database, server, broker client or framework", async () => {
  const hook = "export const load = (url, context, next) => (process._rawDebug(url), next(url, context));";
  writeFileSync(ledger.path("hook.mjs"), hook);
  const { stderr } = await script("", {}, "--no-warnings", "--experimental-loader", "./hook.mjs");
  const packages = new Set(stderr.match(/(?<=node_modules\/)(@[\w-]+\/)?[\w-]+/g));
  expect([...packages].sort()).toEqual(["protobufjs"]);
});

test("its types check in a fresh project, and catch a mistake there", async () => {
  // A copy, so that nothing resolves through this repository's development packages.
  const project = TestLedger.forTest().folder;
  const installed = (name: string) => join(project, "node_modules", name);
  for (const name of ["dist", "package.json"])
    cpSync(join(root, name), installed(`evidence-ledger/${name}`), { recursive: true });
  const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  for (const name of [...Object.keys(dependencies), "@types/node"]) {
    mkdirSync(join(installed(name), ".."), { recursive: true });
    symlinkSync(join(root, "node_modules", name), installed(name));
  }
  const source = `
    import { createClient, logTrace, subscribe, wrapFetch } from "evidence-ledger";
    import { verifyBundle } from "evidence-ledger/verify";
    const wrapped: typeof fetch = wrapFetch(globalThis.fetch, { agentId: "a", forceBaseUrl: true });
    const length: number = await createClient().record({ name: "n", input: wrapped }, async () => 1);
    const receipt = await logTrace({ agentId: "a", type: "tool_call", data: { length } });
    if (receipt.state === "logged") for await (const entry of subscribe({ from: receipt.index })) entry.event.kind;
    const verdict: "verified" | "partial" | "fail_closed" = (await verifyBundle("", { key: "" })).verdict;
    // @ts-expect-error
    createClient().start({ kind: verdict });`;
  writeFileSync(join(project, "agent.mts"), source);
  const flags = "--noEmit --strict --module nodenext --target es2022 --types node agent.mts".split(" ");
  expect(await run(join(root, "node_modules/.bin/tsc"), flags, { cwd: project })).toMatchObject({
    code: 0,
    stdout: "",
  });
});

test("verifyBundle gives the same verdicts in a browser", async (context) => {
  const executablePath = needProgram(context, "chromium");
  await ledger.ok("export", "--agent", "early", "--out", "early.jsonl");
  const given = { text: readFileSync(ledger.path("early.jsonl"), "utf8"), key: await ledger.ok("keys", "show") };
  const stdin = { contents: 'export * from "evidence-ledger/verify"', resolveDir: ledger.folder };
  const { outputFiles } = await build({ stdin, bundle: true, write: false, platform: "browser", globalName: "sdk" });
  const browser = await chromium.launch({ executablePath });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.addScriptTag({ content: outputFiles[0]?.text });
  const verdicts = await page.evaluate(async ({ text, key }) => {
    const bundles = [new File([text], "bundle"), text.replace(/"entry":"..../, '"entry":"AAAA')];
    return Promise.all(bundles.map(async (one) => (await (globalThis as any).sdk.verifyBundle(one, { key })).verdict));
  }, given);
  expect(verdicts).toEqual(["verified", "fail_closed"]);
});
