import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { AnswerDigest, signStatement } from "../ledger/bundle/statement.js";
import { loadKeyring } from "../ledger/keys/keyring.js";
import { native } from "../ledger/keys/native.js";
import { peekCheckpoint } from "../ledger/proofs/checkpoint.js";
import { TestLedger } from "./support/ledger.js";
import { bundleText, WrittenLog } from "./support/written-log.js";

const ledger = new TestLedger();
let log: WrittenLog;
let files = 0;

beforeAll(async () => {
  log = await WrittenLog.open(ledger.home);
  for (let action = 0; action < 40; action += 1) log.action(`a${action}`, undefined, action % 2 ? "odd" : "even");
  await log.action("disputed", ["requested", "completed", "failed"]).commit();
  await log.store.close();
  cpSync(join(ledger.home, "log"), ledger.path("copy"), { recursive: true });
});
afterAll(() => ledger.dispose());

const linesOf = (name: string) =>
  readFileSync(ledger.path(name), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Verifies as a stranger, who has the key and no home. */
function verify(bundle: unknown[] | Buffer, ...flags: string[]) {
  const name = `bundle-${files++}`;
  writeFileSync(ledger.path(name), Array.isArray(bundle) ? bundleText(bundle) : bundle);
  return ledger.json("--home", ledger.path("nowhere"), "verify", "--bundle", name, "--key", log.key, ...flags);
}

/** What a lying key holder does: signs, with the real key, that these lines are the whole answer. */
function forged(header: any, lines: any[], question: any) {
  const digest = new AnswerDigest(native);
  for (const { row, index } of lines) row ? digest.addRow(row) : digest.add(index, log.store.log.node(0, index));
  const claim = { question, answer: digest.answer, issuedAt: new Date().toISOString() };
  const note = signStatement(peekCheckpoint(header.checkpoint), claim, loadKeyring(log.store.home).auditor);
  return [header, ...lines, { type: "statement", note }];
}

describe("replay", () => {
  test.for([
    { type: "action", actionId: "disputed" },
    { type: "session", sessionId: "s1" },
    { type: "range", agent: "worker" },
    { type: "sample", count: 100, size: 84 },
    { type: "all" },
  ] as const)("exposes a signed $type statement that omits a conflicting entry", async (question) => {
    const honest = log.bundle(question);
    const lie = forged(honest[0], honest.slice(1, -2), question);
    const [truth, believed, exposed] = await Promise.all([
      verify(honest, "--replay", "copy"),
      verify(lie),
      verify(lie, "--replay", "copy"),
    ]);
    expect(truth).toMatchObject({ replayed: true, reasons: ["outcome_conflict"] });
    expect(believed.verdict).toBe("verified");
    expect(exposed).toMatchObject({ verdict: "fail_closed", reasons: ["entries_omitted"] });
    expect(exposed.findings[0].detail).toContain("leaving out entry 83");
  });

  test("says so when the copy is of another log or is not a log, and fails closed when it is damaged", async () => {
    await (await WrittenLog.open(ledger.path("other"))).store.close();
    cpSync(ledger.path("copy"), ledger.path("damaged"), { recursive: true });
    const tile = ledger.path("damaged/tile/entries/000.p/84");
    writeFileSync(tile, readFileSync(tile, "latin1").replace("disputed", "DISPUTED"), "latin1");
    const bundle = log.bundle({ type: "action", actionId: "a1" });
    const [other, none, damaged] = await Promise.all(
      ["other", "none", "damaged"].map((copy) => verify(bundle, "--replay", copy)),
    );
    expect(other.error.message).toContain("another log");
    expect(none.error.message).toContain("holds no log");
    expect(damaged.reasons).toEqual(["tampered"]);
  });
});

describe("an attested query", () => {
  const query = "SELECT agent, verdict, count(*) AS n, '<b>é\"' AS __proto__ FROM actions GROUP BY ALL ORDER BY ALL";
  let attested: any[];
  beforeAll(async () => {
    await ledger.ok("sql", "--attest", "rows.jsonl", query);
    attested = linesOf("rows.jsonl");
  });

  test("has readable rows and a statement that replays", async () => {
    expect(attested.slice(1, -1).map(({ row }) => [row.agent, row.verdict, row.n])).toEqual([
      ["even", "verified", 20],
      ["odd", "verified", 20],
      ["worker", "fail_closed", 1],
    ]);
    expect(await verify(attested, "--replay", "copy")).toMatchObject({
      verdict: "verified",
      replayed: true,
      checkpoint: { size: 84 },
      question: { type: "sql", query, duckdb: expect.stringMatching(/^v\d/), schema: expect.any(String) },
    });
  });

  test("fails closed when a row is edited, doubled by a key, moved or dropped", async () => {
    const first = JSON.stringify(attested[1]);
    const changed = [
      attested.with(1, first.replace('"n":20', '"n":21')),
      attested.with(1, first.replace('"n":20', '"n":21,"n":20')),
      attested.with(1, attested[2]).with(2, attested[1]),
      attested.toSpliced(3, 1),
    ];
    const reasons = (await Promise.all(changed.map((lines) => verify(lines)))).flatMap((report) => report.reasons);
    expect(reasons).toEqual(["tampered", "tampered", "tampered", "entries_omitted"]);
  });

  test("that was signed without a row is exposed by a replay, whatever version it claims", async () => {
    const { question } = await verify(attested);
    const lie = (claimed: object) => forged(attested[0], attested.slice(1, 3), { ...question, ...claimed });
    const [believed, exposed, dodging, reading] = await Promise.all([
      verify(lie({})),
      verify(lie({}), "--replay", "copy"),
      verify(lie({ duckdb: "v0.1" }), "--replay", "copy"),
      verify(lie({ query: "FROM read_text('rows.jsonl')" }), "--replay", "copy"),
    ]);
    expect(believed).toMatchObject({ verdict: "verified", warnings: [expect.stringContaining("--replay")] });
    expect(exposed.reasons).toEqual(["entries_omitted"]);
    expect(dodging.error.message).toContain("Do not rely on it");
    expect(reading.error.code).toBe("sql_refused");
  });

  test.for([
    ["SELECT log_index FROM events USING SAMPLE 20 ROWS", "two runs"],
    ["SELECT count(*) FROM events WHERE time::DATE = current_date", "current_date"],
    ["SELECT count(*) FROM events WHERE time > ago(INTERVAL 1 DAY)", "through ago"],
  ] as const)("is refused if nobody could replay it: %s", async ([sql, cause]) => {
    const { error } = await ledger.json("sql", "--attest", "never.jsonl", sql);
    expect(error).toMatchObject({ code: "sql_unrepeatable", message: expect.stringContaining(cause) });
    expect(() => linesOf("never.jsonl")).toThrow(/ENOENT/);
  });
});

test("a sample is whole actions, the same for the same checkpoint and another for another", async () => {
  const draw = async (...flags: string[]) => {
    const name = `sample-${files++}`;
    await ledger.ok("export", "--sample", "6", "--out", name, ...flags);
    const report = await verify(linesOf(name), "--replay", "copy");
    expect(report).toMatchObject({ replayed: true, counts: { partial: 0 } });
    return report.actions.map(({ agent, actionId }: any) => `${agent} ${actionId}`);
  };
  const [first, again, earlier, odd] = await Promise.all([
    draw(),
    draw("--at", "84"),
    draw("--at", "81"),
    draw("--agent", "odd"),
  ]);
  expect(first).toHaveLength(6);
  expect(again).toEqual(first);
  expect(earlier).not.toEqual(first);
  expect(odd.map((action: string) => action.split(" ")[0])).toEqual(Array(6).fill("odd"));
});

test("an export states that an id has no entries only if that is so, and a replay exposes the lie", async () => {
  await ledger.ok("export", "--action", "never-ran", "--absent", "--out", "absent.jsonl");
  const absent = linesOf("absent.jsonl");
  const [honest, lie, refused] = await Promise.all([
    verify(absent, "--replay", "copy"),
    verify(forged(absent[0], [], { type: "absence", actionId: "a3" }), "--replay", "copy"),
    ledger.json("export", "--action", "a3", "--absent", "--out", "no.jsonl"),
  ]);
  expect(honest).toMatchObject({ verdict: "verified", question: { type: "absence", actionId: "never-ran" } });
  expect(lie.reasons).toEqual(["entries_omitted"]);
  expect(refused.error.code).toBe("action_present");
});

test("verify --all --projections finds an edited row, a deleted row, a changed view and a planted macro", async () => {
  const check = () => ledger.json("verify", "--all", "--projections");
  expect((await check()).checked.at(-1)).toContain("every row of evidence.duckdb");
  const instance = await DuckDBInstance.create(join(ledger.home, "evidence.duckdb"));
  const connection = await instance.connect();
  await connection.run(`
    UPDATE actions SET verdict = 'verified' WHERE action_id = 'disputed';
    DELETE FROM events WHERE log_index = 83;
    CREATE OR REPLACE VIEW sessions AS SELECT 'verified' AS verdict;
    CREATE MACRO sha256(text) AS ''`);
  connection.closeSync();
  instance.closeSync();

  const { verdict, findings } = await check();
  expect(verdict).toBe("fail_closed");
  for (const place of ["actions at entry 81", "events at entry 83", "definitions"])
    expect(findings[0].detail).toContain(place);
  await ledger.ok("rebuild");
  expect((await check()).verdict).toBe("verified");
});

test("a truncated, reordered, oversized or newer bundle gets a clear answer, and an editor's changes make none", async () => {
  const lines = log.bundle({ type: "action", actionId: "a1" });
  const text = bundleText(lines);
  const reports = await Promise.all([
    verify(lines.slice(0, -1)),
    verify(Buffer.from(text.slice(0, -100))),
    verify(lines.with(1, lines[2]).with(2, lines[1])),
    verify(gzipSync(`${JSON.stringify(lines[0])}\n${"x".repeat(50_000_000)}\n`)),
    verify(lines.with(0, { ...lines[0], version: 2 })),
    verify(forged(lines[0], [], { type: "range", since: "whenever" })),
    verify(Buffer.from(`\uFEFF# a copy\r\n\r\n${text.replaceAll("\n", "\r\n")}`)),
  ]);
  expect(reports.map(({ error, findings, verdict }) => error?.message ?? findings[0]?.detail ?? verdict)).toEqual([
    expect.stringContaining("cut short"),
    expect.stringContaining("line 4 is not JSON"),
    expect.stringContaining("line 3 is out of order"),
    expect.stringContaining("line 2 is over"),
    expect.stringContaining("newer version"),
    expect.stringContaining("unknown kind of question"),
    "verified",
  ]);
});
