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
  expect([again.code, again.stderr]).toEqual([1, expect.stringContaining("event_conflict")]);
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

test.each([
  [JSON.stringify(aepEvent("a", "requested")), "It looks like --format aep"],
  ['{"resourceSpans":[]}', "It looks like --format otlp"],
  ["id,pass\n1,true\n", "holds nothing in the format openai-evals"],
  ['{"spec":{"run_id":"r"}}\n{"final_report":{"accuracy":1}}', "with no samples"],
  ['{"run_id":"r","results":[]}', "with no samples"],
])("wrong file %# is not a successful import of nothing", async (text, message) => {
  expect(await importText("wrong", text)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
