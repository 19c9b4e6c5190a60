import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { aepEvent, TestLedger } from "./support/ledger.js";
import { needData } from "./support/outside.js";

const ledger = new TestLedger();
beforeAll(() => ledger.up());
afterAll(() => ledger.dispose());

const importFile = (agent: string, path: string) =>
  ledger.run(["import", "--format", "openai-evals", "--agent", agent, path]);
function importText(agent: string, text: string | Buffer) {
  writeFileSync(ledger.path(`${agent}.json`), text);
  return importFile(agent, `${agent}.json`);
}
const rows = (agent: string) =>
  ledger.sql(`SELECT sample_id, passed, score, cause FROM eval_results WHERE agent = '${agent}' ORDER BY log_index`);

test("a real oaieval log gives 100 rows, 37 passed, however often it is imported", async (context) => {
  const path = needData(context, "imports/zeno-crossword-turbo.jsonl");
  expect((await importFile("zeno", path)).code).toBe(0);
  expect((await importFile("zeno", path)).stdout).toContain("100 already in the log");
  const query = `SELECT count(*) AS n, count(*) FILTER (passed) AS passed, run_id, model, trust, year(min(time)) AS year
    FROM eval_results WHERE agent = 'zeno' GROUP BY ALL`;
  expect(await ledger.sql(query)).toEqual([
    { n: 100, passed: 37, run_id: "2304181349417WZBC5D5", model: "gpt-3.5-turbo", trust: "imported", year: 2023 },
  ]);
});

test("the hosted API's export gives a row for each output item", async (context) => {
  expect((await importFile("hosted", needData(context, "imports/openai-evals-api-output-items.json"))).code).toBe(0);
  expect(await rows("hosted")).toEqual([{ sample_id: "5", passed: true, score: 1, cause: null }]);
});

test("a sample's scattered events make one row, and an error or a missing grade is never a pass", async () => {
  const event = (sample_id: string, type: string, data: object) => ({ run_id: "r", sample_id, type, data });
  const lines = [
    event("both", "match", { correct: true }),
    event("graded", "metrics", { choice: "B", score: 0.5 }),
    event("broken", "match", { correct: true }),
    event("bare", "sampling", { prompt: "SECRET", sampled: "SECRET" }),
    event("both", "match", { correct: false }),
    event("broken", "error", { message: "SECRET" }),
  ];
  expect((await importText("log", lines.map((line) => JSON.stringify(line)).join("\r\n"))).code).toBe(0);
  expect(await rows("log")).toEqual([
    { sample_id: "both", passed: false, score: 0.5, cause: null },
    { sample_id: "graded", passed: null, score: 0.5, cause: null },
    { sample_id: "broken", passed: false, score: 1, cause: "error" },
    { sample_id: "bare", passed: null, score: null, cause: "ungraded" },
  ]);
});

test("a list of results keeps its good rows, names its bad ones, and cannot change a grade later", async () => {
  const results = [
    { id: 1, pass: true, score: 0.9 },
    { id: "x'y", pass: "false" },
    { id: 3, pass: "maybe" },
    { score: 1 },
  ];
  const first = await importText("plain", gzipSync(`\ufeff${JSON.stringify({ run_id: "r1", results }, null, 2)}`));
  expect(first.code).toBe(3);
  expect(first.stderr).toMatch(/result 3: event_invalid: pass must be true or false.*\n.*result 4: .*id is missing/);
  const again = await importText("plain", JSON.stringify({ run_id: "r1", results: [{ id: "x'y", pass: true }] }));
  expect([again.code, again.stderr]).toEqual([1, expect.stringMatching(/event_conflict.*\n.*with other contents/)]);
  expect(await rows("plain")).toEqual([
    { sample_id: "1", passed: true, score: 0.9, cause: null },
    { sample_id: "x'y", passed: false, score: null, cause: null },
  ]);
});

test("a log saved as one array, with Python's NaN in it, reads like any other", async () => {
  const text = '[\n{"run_id":"r","sample_id":"NaN","type":"metrics","data":{"correct":true,"score":NaN}}\n]';
  expect((await importText("array", text)).code).toBe(0);
  expect(await rows("array")).toEqual([{ sample_id: "NaN", passed: true, score: 1, cause: null }]);
});

test("grades and times that are written as text or in milliseconds keep their values, in every layout", async () => {
  const item = { object: "eval.run.output_item", run_id: "h", datasource_item_id: "hosted", created_at: 1743092076000 };
  const lines = [
    { run_id: "p", created_at: "1743092076", results: [{ id: "plain", pass: " Pass", score: "0.5" }] },
    { ...item, results: [{ passed: "true", score: "0.5" }] },
    ...[
      { type: "match", data: { correct: 1 } },
      { type: "metrics", data: { score: "0.5" } },
    ].map((event) => ({
      ...{ run_id: "o", sample_id: "log", created_at: "2025-03-27 16:14:36+00:00", ...event },
    })),
  ];
  expect((await importText("typed", lines.map((line) => JSON.stringify(line)).join("\n"))).code).toBe(0);
  const query = "SELECT passed, score, epoch(time) AS time FROM eval_results WHERE agent = 'typed'";
  expect(await ledger.sql(query)).toEqual(Array(3).fill({ passed: true, score: 0.5, time: 1743092076 }));
});

test("a match or a time that cannot be read refuses its whole sample", async () => {
  const match = (sample_id: string, correct: unknown) => ({ run_id: "r", sample_id, type: "match", data: { correct } });
  const lines = [match("a", true), match("a", "n/a"), match("b", true), { ...match("c", true), created_at: "1/2/24" }];
  const { code, stderr } = await importText("unread", lines.map((line) => JSON.stringify(line)).join("\n"));
  expect([code, stderr]).toEqual([
    3,
    expect.stringMatching(/line 1: .*correct must be.*\n.*line 4: .*created_at must/),
  ]);
  expect(await rows("unread")).toEqual([{ sample_id: "b", passed: true, score: 1, cause: null }]);
});

test("an indented file is no AEP file, and the message says how to make it one", async () => {
  const input = JSON.stringify([aepEvent("a", "requested")], null, 2);
  const result = await ledger.run(["import", "--format", "aep", "--agent", "indented", "-"], { input });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("write one event to a line") });
});

test.each([
  ['{\n  "run_id": "r",\n\n  "n": NaN,\n  "results": [1 2]\n}', "line 5: json_invalid"],
  ["x\n".repeat(23), "3 more were refused"],
  [JSON.stringify(aepEvent("a", "requested")), "It looks like --format aep"],
  ['{"resourceSpans":[]}', "It looks like --format otlp"],
  ["id,pass\n1,true\n", "holds nothing in the format openai-evals"],
  ['{"spec":{"run_id":"r"}}\n{"final_report":{"accuracy":1}}', "with no samples"],
  ['{"run_id":"r","results":[]}', "with no samples"],
])("wrong file %# is not a successful import of nothing", async (text, message) => {
  expect(await importText("wrong", text)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
