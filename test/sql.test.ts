import { existsSync, readFileSync } from "node:fs";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, beforeAll, expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { askSocket } from "../infra/socket.js";
import { aepEvent, TestLedger } from "./support/ledger.js";

const ledger = new TestLedger().configure("sql:\n  timeoutSeconds: 3\n");
const hostile = "=cmd()\"'\n\u001b[31m\u009b";
let token: string;

beforeAll(async () => {
  await ledger.up();
  token = await ledger.lease("agent-a", "hook:observe,evidence:read");
  const session = { id: "chat" };
  await ledger.postAep(token, [
    aepEvent("done", "requested", { session, tool: { type: "native", name: hostile } }),
    aepEvent("done", "completed", { session, time: "2026-01-05T10:00:02Z" }),
    aepEvent("open", "requested", { session, time: "2026-01-06T10:00:00Z" }),
  ]);
});
afterAll(() => ledger.dispose());

const ask = (query: string) => ledger.call("/api/v1/sql", token, { query });

test("a query sees an event as soon as it has a receipt, and an action's row follows it", async () => {
  const seen = [];
  for (const phase of ["requested", "completed", "failed"] as const) {
    await ledger.postAep(token, aepEvent("moving", phase));
    seen.push(...(await ask("SELECT state, verdict, reasons FROM actions WHERE action_id = 'moving'")).body.rows);
  }
  expect(seen).toEqual([
    { state: "requested", verdict: "partial", reasons: ["outcome_pending"] },
    { state: "completed", verdict: "verified", reasons: [] },
    { state: "completed", verdict: "fail_closed", reasons: ["outcome_conflict"] },
  ]);
});

test("sessions count their actions, and `actions` filters them", async () => {
  expect((await ask("SELECT events, actions, verified, partial, verdict FROM sessions")).body.rows).toEqual([
    { events: 3, actions: 2, verified: 1, partial: 1, verdict: "partial" },
  ]);
  const ids = async (...flags: string[]) => (await ledger.json("actions", ...flags)).map((row: any) => row.actionId);
  expect(await ids("--session", "chat")).toEqual(["open", "done"]);
  expect(await ids("--verdict", "verified", "--agent", "agent-a")).toEqual(["done"]);
  expect(await ids("--since", "2026-01-06")).toEqual(["open"]);
});

test("a hostile name stays text in every output", async () => {
  const query = "SELECT name, duration_ms FROM actions WHERE action_id = 'done'";
  expect(await ledger.sql(query)).toEqual([{ name: hostile, duration_ms: 2000 }]);
  expect(await ledger.ok("sql", query, "--format", "csv")).toBe(
    'name,duration_ms\n"\'=cmd()""\'\n\\u001b[31m\\u009b",2000',
  );
  const outputs = [
    ["sql", query],
    ["sql", query, "--format", "jsonl"],
    ["actions"],
    ["verify", "--action", "done"],
    ["tail", "--from", "0", "--limit", "4"],
  ];
  for (const output of await Promise.all(outputs.map((args) => ledger.ok(...args)))) {
    expect(output).toContain("\\n\\u001b[31m\\u009b");
    expect(output.includes("\u001b") || output.includes("\u009b")).toBe(false);
  }
});

test.for([
  "DELETE FROM events",
  "SELECT 1; DROP TABLE actions",
  "SET enable_external_access = true",
  "COPY events TO 'stolen.csv'",
  "ATTACH 'other.duckdb'",
  "INSTALL httpfs",
  "SELECT * FROM read_text('keys/secrets.json')",
  "SELECT * FROM 'keys/secrets.json'",
  "SELECT (SELECT count(*) FROM glob('*'))",
  "SELECT * FROM enable_logging(storage = 'file')",
  "SELECT * FROM query('SELECT 1')",
])("%s is refused", async (query) => {
  expect(await ask(query)).toMatchObject({ status: 400, body: { code: "sql_refused" } });
});

test("a mistake is explained, and a query past the time limit is stopped while receipts go on", async () => {
  expect(await ledger.run(["sql", "SELECT nme FROM events"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"name"'),
  });
  const slow = ask("SELECT sum(hash(a.range * b.range)) FROM range(1000000000) a, range(1000000) b");
  expect((await ledger.postAep(token, aepEvent("meanwhile", "requested"))).status).toBe(201);
  expect((await slow).body).toMatchObject({ code: "sql_limit", message: expect.stringContaining("3 seconds") });
  expect((await ask("SELECT 9007199254740993 AS big, 0.7 AS small")).body.rows).toEqual([
    { big: "9007199254740993", small: 0.7 },
  ]);
});

test("snapshots open in another DuckDB client while the ledger runs", async () => {
  await Promise.all(
    ["duckdb", "parquet", "jsonl"].map((format) =>
      ledger.ok("export", "--session", "chat", "--format", format, "--out", `it's.${format}`),
    ),
  );
  const connection = await (await DuckDBInstance.create(ledger.path("it's.duckdb"))).connect();
  const counts = await connection.runAndReadAll(
    "SELECT (SELECT count(*) FROM actions), (SELECT count(*) FROM read_parquet($1))",
    [ledger.path("it's.parquet")],
  );
  expect(counts.getRows()).toEqual([[2n, 3n]]);
  expect(JSON.parse(readFileSync(ledger.path("it's.jsonl"), "utf8").split("\n")[0]!).name).toBe(hostile);
});

test("a rebuild gives the same rows, and SQL works with the services down", async () => {
  const everything = "SELECT * FROM actions ORDER BY first_log_index";
  const before = await ledger.sql(everything);
  const rebuild = () => askSocket(locateHome(ledger.home).supervisorSocket, "/rebuild", {}, 0);
  await Promise.all([rebuild(), rebuild()]);
  await ledger.ok("rebuild");
  expect(await ledger.sql(everything)).toEqual(before);
  await ledger.down();
  // No writer is left over from rebuilds that overlapped.
  expect((await ledger.run(["cluster", "status"])).stderr).toMatch(/^ledger_unavailable/);
  expect(await Promise.all([ledger.sql(everything), ledger.sql(everything)])).toEqual([before, before]);
  expect([(await ledger.json("status")).running, existsSync(ledger.path("home/stolen.csv"))]).toEqual([false, false]);
});
