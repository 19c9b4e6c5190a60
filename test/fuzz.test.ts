// Seeded mutations of everything that our own parsers read. The rule is the same for each: a mutant is
// refused with one of our errors, or it says exactly what the original said. `npm run fuzz` runs many more.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Spool } from "../ingest/edge/delivery/spool.js";
import { verifyBundleLines } from "../ledger/bundle/verify.js";
import { openEvidence } from "../ledger/evidence.js";
import { keysOfEntry } from "../ledger/index/keys.js";
import { native } from "../ledger/keys/native.js";
import { describeCheckpoint, openCheckpoint } from "../ledger/proofs/checkpoint.js";
import { checkProof, formatProof } from "../ledger/proofs/tlog-proof.js";
import { verifyAction } from "../ledger/verify/action.js";
import { LedgerError } from "../proto/errors.js";
import { decodeEvent, encodeEvent, outlineEvent } from "../proto/event.js";
import { splitLines } from "../proto/lines.js";
import { bundleText, WrittenLog } from "./support/written-log.js";

const scale = Number(process.env.FUZZ_SCALE ?? 1);
const seed = Number(process.env.FUZZ_SEED ?? 1);
const timeout = 90_000 * scale;
const scratch = mkdtempSync(join(tmpdir(), "ledger-fuzz-"));
let small: WrittenLog;
let indexed: WrittenLog;

beforeAll(async () => {
  // "disputed" would verify if its last entry were lost. In `small` that entry is in the journal; in `indexed`, in a segment.
  small = await (await WrittenLog.open(join(scratch, "small"))).action("disputed").commit();
  await small.store.writeBehind();
  await small.action("disputed", ["failed"]).action("other").commit();
  indexed = (await WrittenLog.open(join(scratch, "indexed"))).action("disputed", ["requested", "completed", "failed"]);
  for (let number = 0; number < 2047; number += 1) indexed.action(`filler-${number}`);
  await (await indexed.commit()).store.close();
});
afterAll(() => rmSync(scratch, { recursive: true }));

/** One to three flips, cuts, deletions, insertions or repeats, within the part that is not padding. */
function mutantsOf(original: Uint8Array) {
  const used = original.findLastIndex((byte) => byte !== 0) + 1;
  const edit = fc.record({
    kind: fc.constantFrom("flip", "set", "cut", "delete", "insert", "repeat"),
    at: fc.noBias(fc.nat(used - 1)),
    length: fc.integer({ min: 1, max: 40 }),
    byte: fc.oneof(fc.constantFrom(0, 10, 32, 48, 127, 128, 255), fc.nat(255)),
  });
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) =>
    edits.reduce((bytes: Buffer, { kind, at, length, byte }) => {
      const [before, rest] = [bytes.subarray(0, at), bytes.subarray(at)];
      const after = {
        flip: [Buffer.of(rest[0]! ^ (1 << (byte % 8))), rest.subarray(1)],
        set: [Buffer.of(byte), rest.subarray(1)],
        cut: [],
        delete: [rest.subarray(length)],
        insert: [Buffer.alloc(length, byte), rest],
        repeat: [rest.subarray(0, length), rest],
      }[kind];
      return Buffer.concat([before, ...after]);
    }, Buffer.from(original)),
  );
}

/** `read` gives what the bytes say, or "refused". */
async function fuzz(original: Uint8Array, runs: number, read: (bytes: Buffer) => unknown): Promise<void> {
  const says = await read(Buffer.from(original));
  expect(says).not.toBe("refused");
  const property = fc.asyncProperty(mutantsOf(original), async (mutant) => {
    try {
      const said = await read(mutant);
      if (said !== "refused") expect(said).toEqual(says);
    } catch (error) {
      if (!(error instanceof LedgerError) || error.code === "internal") throw error;
    }
  });
  await fc.assert(property, { seed, numRuns: runs * scale });
}

/** Mutates a file of a home. A damaged index must give the whole answer; other damage may fail closed instead. */
async function fuzzFile({ store }: WrittenLog, path: string, runs: number, mayRefuse: boolean): Promise<void> {
  const file = join(store.home.root, path);
  const original = readFileSync(file);
  await fuzz(original, runs, (bytes) => {
    writeFileSync(file, bytes);
    const { verdict, reasons, entries } = verifyAction(store.home, "disputed");
    return mayRefuse && verdict === "fail_closed" && entries.length === 0 ? "refused" : { reasons, entries };
  }).finally(() => writeFileSync(file, original));
}

test("a checkpoint", { timeout }, async () => {
  const { checkpoint, verifier } = openEvidence(small.store.home);
  await fuzz(Buffer.from(checkpoint.note), 500, (bytes) =>
    describeCheckpoint(openCheckpoint(native, bytes.toString(), verifier)),
  );
});

test("a proof", { timeout }, async () => {
  const { log, checkpoint, verifier } = openEvidence(small.store.home);
  const proof = formatProof(3, log.inclusionProof(3, checkpoint.size), checkpoint);
  await fuzz(Buffer.from(proof), 500, (bytes) => {
    const proved = checkProof(native, bytes.toString(), log.leaf(3), verifier);
    return [proved.index, describeCheckpoint(proved.checkpoint)];
  });
});

test("a bundle", { timeout }, async () => {
  await fuzz(Buffer.from(bundleText(small.bundle({ type: "action", actionId: "disputed" }))), 400, async (bytes) => {
    const report = await verifyBundleLines(native, splitLines([bytes], 1 << 20), [small.key]);
    return report.verdict === "fail_closed" && !report.question ? "refused" : report;
  });
});

test("the journal", { timeout }, () =>
  fuzzFile(small, `journal/${readdirSync(small.store.home.journal)[0]}`, 300, true),
);

test.for(["log/tile/entries/000.p/3", "log/tile/0/000.p/3", "log/checkpoint", "keys/checkpoint", "keys/log.vkey"])(
  "%s",
  { timeout },
  (path) => fuzzFile(small, path, 100, true),
);

test("the index's manifest", { timeout }, () => fuzzFile(indexed, "index/manifest", 25, false));

test("an index segment", { timeout }, () =>
  fuzzFile(indexed, `index/${readdirSync(indexed.store.home.index)[0]}`, 40, false),
);

test("a spool item", { timeout }, async () => {
  const spool = new Spool(join(scratch, "spool"));
  const name = spool.add("events", "a", 1, Buffer.from("a body"));
  await fuzz(readFileSync(join(spool.folder, name)), 200, (bytes) => {
    writeFileSync(join(spool.folder, name), bytes);
    const item = spool.read(name);
    return item === "unreadable" ? "refused" : item;
  });
});

test("an event that is admitted is filed under the same keys as its plain encoding", { timeout }, async () => {
  const event = {
    id: "e1",
    kind: "llm",
    phase: "completed",
    actionId: "a1",
    sessionId: "s1",
    name: "é",
    durationMs: 1,
    llm: { toolRequests: [{ name: "t" }] },
  } as const;
  const keysOf = (bytes: Uint8Array) =>
    keysOfEntry(7, Buffer.concat([Buffer.of(0x0a, (bytes.length & 0x7f) | 0x80, bytes.length >> 7), bytes])).sort();
  await fuzz(encodeEvent(event), 2000, (bytes) => {
    outlineEvent(bytes);
    expect(keysOf(bytes)).toEqual(keysOf(encodeEvent(decodeEvent(bytes))));
  });
});
