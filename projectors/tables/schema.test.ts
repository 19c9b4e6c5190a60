import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished, test } from "vitest";
import { schemaSql } from "./schema.js";

// `verify --all --projections` compares these texts. DuckDB reorders the names of an EXCLUDE each time that it stores one.
test("a view's text stays the same however often its file is written and opened again", async () => {
  const folder = mkdtempSync(join(tmpdir(), "ledger-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  async function viewsBefore(change: string) {
    const instance = await DuckDBInstance.create(join(folder, "tables.duckdb"));
    const connection = await instance.connect();
    const views = await connection.runAndReadAll(
      "SELECT sql FROM duckdb_views() WHERE NOT internal ORDER BY view_name",
    );
    await connection.run(`${change}; FORCE CHECKPOINT`);
    connection.closeSync();
    instance.closeSync();
    return views.getRows();
  }
  await viewsBefore(schemaSql);
  const touch = "CREATE OR REPLACE TABLE touched AS SELECT 1";
  const first = await viewsBefore(touch);
  expect(first.length).toBeGreaterThan(5);
  expect([await viewsBefore(touch), await viewsBefore(touch)]).toEqual([first, first]);
});
