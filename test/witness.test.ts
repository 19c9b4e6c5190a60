import { hash } from "node:crypto";
import { appendFileSync, cpSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { readWitnessStates } from "../ledger/witness/state.js";
import { aepEvent, run, TestLedger } from "./support/ledger.js";
import { needProgram } from "./support/outside.js";
import { startProxy } from "./support/proxy.js";
import { startWitness } from "./support/witness.js";
import { WrittenLog } from "./support/written-log.js";

const patiently = { timeout: 40_000, interval: 100 };

async function witnessedLedger() {
  const ledger = TestLedger.forTest();
  const key = await ledger.ok("keys", "show");
  const [witness] = await Promise.all([
    startWitness(ledger.path("witness"), key),
    ledger.up("--only", "ingest,ledger"),
  ]);
  const token = await ledger.lease("worker", "hook:observe");
  await ledger.ok("witness", "add", witness.url, "--key", witness.key);
  const act = (id: string) => ledger.postAep(token, [aepEvent(id, "requested"), aepEvent(id, "completed")]);
  const state = () => readWitnessStates(locateHome(ledger.home))[0];
  const stranger = (...args: string[]) => ledger.json("--home", ledger.path("nowhere"), "verify", ...args);
  return { ledger, key, witness, token, act, state, stranger };
}

test("a key holder who rewrites history with the real key is refused by the witness, and fails closed", async (context) => {
  const tlogcheck = needProgram(context, "tlogcheck");
  const { ledger, key, witness, act, state, stranger } = await witnessedLedger();
  await ledger.down();
  for (const part of ["keys", "log", "index"])
    cpSync(join(ledger.home, part), ledger.path(`before/${part}`), { recursive: true });
  await ledger.up("--only", "ingest,ledger");
  await act("embarrassing");
  await ledger.ok("export", "--action", "embarrassing", "--out", "honest.jsonl");
  expect(await stranger("--bundle", "honest.jsonl", "--key", key, "--witness", witness.key)).toMatchObject({
    verdict: "verified",
    witnesses: [{ name: witness.name, key: witness.key }],
  });

  // Another implementation accepts the cosignature, on the log's own checkpoint and on a proof.
  const checkpointFile = join(ledger.home, "log/checkpoint");
  await expect
    .poll(() => readFileSync(checkpointFile, "utf8"), patiently)
    .toMatch(new RegExp(`\n6\n[^]*— ${witness.name} `));
  await ledger.down();
  await ledger.ok("proof", "--index", "3", "--out", "proof", "--entry-out", "entry");
  expect((await run(tlogcheck, ["log", join(ledger.home, "log"), key, witness.key])).code).toBe(0);
  expect((await run(tlogcheck, ["proof", ledger.path("proof"), key, ledger.path("entry"), witness.key])).code).toBe(0);
  const seen = await fetch(`${witness.url}/${hash("sha256", key.split("+")[0] ?? "")}/checkpoint`);
  writeFileSync(ledger.path("seen"), await seen.text());
  const checks = async () => [
    (await ledger.json("verify", "--all", "--witness", witness.name)).reasons,
    (await ledger.json("verify", "--all", "--since-checkpoint", "seen")).reasons,
  ];
  expect(await checks()).toEqual([[], []]);

  // The older copy even holds a true cosignature of its whole tree.
  for (const part of ["keys", "log", "index", "nats"]) rmSync(join(ledger.home, part), { recursive: true });
  for (const part of ["keys", "log", "index"]) renameSync(ledger.path(`before/${part}`), join(ledger.home, part));
  expect(await checks()).toEqual([["rollback"], ["rollback"]]);

  await witness.stop();
  await startWitness(ledger.path("witness"), key, witness.port);
  await (await (await WrittenLog.open(ledger.home)).action("innocent").action("dull").commit()).store.close();
  expect((await ledger.json("verify", "--all")).verdict).toBe("verified");
  expect(await checks()).toEqual([["tampered"], ["tampered"]]);
  // Someone who went on collecting checkpoints holds a larger one, from after the rewrite.
  appendFileSync(ledger.path("seen"), readFileSync(checkpointFile));
  expect((await ledger.json("verify", "--all", "--since-checkpoint", "seen")).reasons).toEqual(["tampered"]);
  expect((await ledger.json("verify", "--action", "innocent", "--witness", witness.key)).verdict).toBe("fail_closed");
  expect((await ledger.run(["export", "--action", "innocent", "--out", "forged.jsonl"])).stderr).toContain(
    "refuses to cosign",
  );
  expect((await stranger("--bundle", "forged.jsonl", "--key", key, "--witness", witness.key)).verdict).toBe(
    "fail_closed",
  );
  await ledger.up();
  await expect.poll(() => state()?.error?.code, patiently).toBe("tampered");
  await expect.poll(() => ledger.alertRules(), patiently).toEqual(["witness-disagrees"]);
  expect(await ledger.ok("status")).toContain("History was rewritten");
});

test("a hung or dead witness holds up no receipt, shows in status, and catches up", async () => {
  const { ledger, key, witness, act, state } = await witnessedLedger();
  witness.child.kill("SIGSTOP");
  for (const id of ["one", "two", "three"]) expect((await act(id)).status).toBe(200);
  expect(state()?.size).toBeLessThanOrEqual(3);
  await witness.stop();
  await expect.poll(() => state()?.error?.code, patiently).toBe("witness_unavailable");
  expect((await ledger.json("status")).witnesses).toMatchObject([
    { name: witness.name, error: { code: "witness_unavailable" } },
  ]);
  expect((await ledger.json("verify", "--action", "one", "--witness", witness.name)).reasons).toEqual([
    "untrusted_key",
  ]);

  await startWitness(ledger.path("witness"), key, witness.port);
  await expect.poll(state, patiently).toMatchObject({ size: 9, error: null });
  expect((await ledger.json("verify", "--action", "one", "--witness", witness.name)).verdict).toBe("verified");
  await expect(startWitness(ledger.path("witness"), key)).rejects.toThrow(/already runs/);
  expect((await ledger.run(["verify", "--all", "--witness", ""])).code).toBe(2);
  await ledger.ok("witness", "remove", witness.name);
  expect(await ledger.json("witness", "list")).toEqual({ witnesses: [] });
});

test("after a rotation, checkpoints carry both signatures until the witness has the new key", async () => {
  const { ledger, key, witness, token, act, state, stranger } = await witnessedLedger();
  const signatures = async (id: string) => (await act(id)).body.checkpoint.match(/^— /gm).length;
  const before = (await ledger.call("/api/v1/lease", token)).body;
  expect(await signatures("early")).toBe(1);
  await ledger.ok("export", "--action", "early", "--out", "early.jsonl");

  const rotated = await ledger.json("keys", "rotate");
  expect(rotated).toMatchObject({ retiredKey: key, awaitedWitnesses: [witness.name] });
  expect(await ledger.ok("keys", "show")).toBe(rotated.key);
  expect((await ledger.call("/api/v1/lease", token)).body).toEqual({ ...before, key: rotated.key });
  expect(await signatures("during")).toBe(2);
  expect((await ledger.json("keys", "rotate")).error.code).toBe("rotation_pending");
  await expect.poll(() => state()?.size, patiently).toBe(rotated.index + 3);
  await ledger.ok("export", "--action", "during", "--out", "during.jsonl");

  const chain = await ledger.ok("keys", "show", "--all");
  expect(chain).toBe(`${key} until ${rotated.index}\n${rotated.key}`);
  writeFileSync(ledger.path("chain"), `\uFEFF# from the owner\r\n\r\n${chain.replace("\n", "\r\n")}\r\n`);
  const reports = await Promise.all([
    ledger.json("verify", "--bundle", "early.jsonl"),
    stranger("--bundle", "early.jsonl", "--key", "chain"),
    stranger("--bundle", "during.jsonl", "--key", key, "--witness", witness.key),
    stranger("--bundle", "during.jsonl", "--key", rotated.key),
  ]);
  expect(reports.map(({ verdict }) => verdict)).toEqual(Array(4).fill("verified"));

  await witness.stop();
  await startWitness(ledger.path("witness"), ledger.path("chain"), witness.port);
  await expect.poll(() => state()?.logKey, patiently).toBe(rotated.key);
  let turn = 0;
  await expect.poll(() => signatures(`late-${turn++}`), patiently).toBe(1);
});

test("a witness is reached through the company's proxy", async () => {
  const ledger = TestLedger.forTest();
  const witness = await startWitness(ledger.path("witness"), await ledger.ok("keys", "show"));
  const asked = await startProxy(witness.url);
  const env = { HTTP_PROXY: process.env.HTTP_PROXY!, NO_PROXY: "", no_proxy: "" };
  Object.assign(ledger.env, env);
  await ledger.up("--only", "ingest,ledger");
  await ledger.ok("witness", "add", "http://witness.invalid", "--key", witness.key);
  await expect.poll(() => asked, patiently).toContain("witness.invalid:80");
  await expect.poll(() => readWitnessStates(locateHome(ledger.home))[0]?.size, patiently).toBeGreaterThan(0);
});
