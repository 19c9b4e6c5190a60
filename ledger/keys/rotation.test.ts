import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { locateHome } from "../../infra/home.js";
import { splitLines } from "../../proto/lines.js";
import { bundleText, WrittenLog } from "../../test/support/written-log.js";
import { signStatement } from "../bundle/statement.js";
import { verifyBundleLines } from "../bundle/verify.js";
import { Journal } from "../log/journal.js";
import { peekCheckpoint } from "../proofs/checkpoint.js";
import { formatChain } from "../proofs/key-chain.js";
import { portable } from "../proofs/portable.js";
import { verifyAction } from "../verify/action.js";
import { verifyAll } from "../verify/all.js";
import { loadKeyring } from "./keyring.js";
import { loadChain } from "./public-keys.js";

const scratch = mkdtempSync(join(tmpdir(), "ledger-test-"));
afterAll(() => {
  rmSync(scratch, { recursive: true });
});
const folder = () => mkdtempSync(join(scratch, "home-"));
const started = async () => (await WrittenLog.open(folder())).action("first").commit();

/** What is on disk now, as a crash would leave it or a thief would take it. */
function copyOf({ store }: WrittenLog): string {
  const copy = folder();
  cpSync(store.home.root, copy, { recursive: true });
  return copy;
}

/** Makes frames from entry 3 on durable, and signs nothing. */
function journalOnly(home: string, frames: readonly Buffer[]): Promise<void> {
  return new Journal(join(home, "journal")).append(3, frames);
}

async function reasonsFor(lines: unknown[], ...keys: string[]) {
  return (await verifyBundleLines(portable, splitLines([Buffer.from(bundleText(lines))], 1 << 20), keys)).reasons;
}

test("a crash after any step of a rotation leaves a home that verifies, and that a writer carries on", async () => {
  const log = await started();
  const { store } = log;
  const old = log.key;
  const digestKey = loadKeyring(store.home).digestKey("worker");
  const { frames, head } = log.record(store.signer.draftRotation(3)).sequencer.takeBatch();
  const drafted = copyOf(log);
  const journaled = copyOf(log);
  await journalOnly(journaled, frames);
  await store.persist(frames, head.size);
  store.sign(head);
  const listed = copyOf(log);
  cpSync(join(drafted, "keys/checkpoint"), join(listed, "keys/checkpoint"));
  const published = copyOf(log);

  for (const [path, key] of [
    [drafted, old],
    [journaled, log.key],
    [listed, log.key],
    [published, log.key],
  ] as const) {
    const home = locateHome(path);
    expect([verifyAction(home, "first").reasons, (await verifyAll(home)).reasons]).toEqual([[], []]);
    const resumed = await (await WrittenLog.open(path)).action("second").commit();
    resumed.store.signer.prune("drop_retired");
    expect(resumed.key).toBe(key);
    expect((await verifyAll(home)).reasons).toEqual([]);
    expect(await reasonsFor(resumed.bundle({ type: "all" }), old)).toEqual([]);
    expect(loadKeyring(home)).toMatchObject({ drafts: [], retiring: [] });
    expect(loadKeyring(home).digestKey("worker")).toEqual(digestKey);
  }
});

test("a rotation that reached only the stream takes effect when the next writer adopts it", async () => {
  const log = await started();
  const { frames, head } = log.record(log.store.signer.draftRotation(3)).sequencer.takeBatch();
  const { store } = await WrittenLog.open(copyOf(log));
  for (const sealed of frames) store.adopt(store.openFrame(sealed) as never);
  await store.persist(frames, head.size);
  store.sign(head);
  expect(loadChain(store.home).map(({ until }) => until)).toEqual([3, undefined]);
  expect((await verifyAll(store.home)).reasons).toEqual([]);
});

test("the retired private key leaves the disk", async () => {
  const log = await started();
  const secrets = () => readFileSync(join(log.store.home.keys, "secrets.json"), "utf8");
  const seed = JSON.parse(secrets()).log;
  await log.rotate();
  expect(secrets()).not.toContain(seed);
});

test("a bundle verifies under any key that the log had by then, and under the whole chain", async () => {
  const log = await started();
  const made = [];
  for (let turn = 0; turn < 3; turn += 1) {
    made.push({ key: log.key, bundle: log.bundle({ type: "action", actionId: "first" }) });
    await log.rotate();
  }
  for (const [age, { bundle }] of made.entries()) {
    expect(await reasonsFor(bundle, formatChain(loadChain(log.store.home)))).toEqual([]);
    for (const [turn, { key }] of made.entries())
      expect(await reasonsFor(bundle, key)).toEqual(turn <= age ? [] : ["untrusted_key"]);
  }
});

test("for a reader who has seen the rotation, a stolen retired key vouches for nothing later", async () => {
  const log = await started();
  const old = log.key;
  const [carriesOn, rotates] = [await WrittenLog.open(copyOf(log)), await WrittenLog.open(copyOf(log))];
  const stolen = loadKeyring(log.store.home);
  await log.rotate();
  const chain = formatChain(loadChain(log.store.home));

  for (const thief of [await carriesOn.action("forged").commit(), await rotates.rotate()]) {
    const forged = thief.bundle({ type: "all" });
    expect(await reasonsFor(forged, old)).toEqual([]);
    for (const keys of [[log.key], [chain], [old, chain], [`${old} until 3`]])
      expect(await reasonsFor(forged, ...keys)).toEqual(["untrusted_key"]);
    expect((await verifyAll(log.store.home, [forged[0].checkpoint])).reasons).toEqual(["untrusted_key"]);
  }

  // Nor can the stolen keys make a statement about a real, later checkpoint.
  const [header] = log.bundle({ type: "all" });
  const answer = { count: 0, digest: Buffer.alloc(32).toString("base64") };
  const claim = { question: { type: "absence", actionId: "first" }, answer, issuedAt: "" } as const;
  const note = signStatement(peekCheckpoint(header.checkpoint), claim, stolen.auditor, stolen.log);
  expect(await reasonsFor([header, { type: "statement", note }], log.key)).toEqual(["untrusted_key"]);
  expect(
    await reasonsFor(
      [
        { ...header, keys: header.keys.slice(0, 1) },
        { type: "statement", note },
      ],
      old,
    ),
  ).toEqual(["untrusted_key"]);
});

test("a writer whose keys are from before a rotation signs nothing", async () => {
  const log = await started();
  const stale = copyOf(log);
  const { frames } = log.record(log.store.signer.draftRotation(3)).sequencer.takeBatch();
  await journalOnly(stale, frames);
  await expect(WrittenLog.open(stale)).rejects.toThrow(/keys\//);
  expect(verifyAction(locateHome(stale), "first")).toMatchObject({ verdict: "verified", checkpoint: { size: 3 } });
});
