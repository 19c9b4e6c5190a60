import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Appending } from "./appending.js";

const columns = {
  place: "BIGINT",
  text: "VARCHAR",
  list: "VARCHAR[]",
  whole: "BIGINT",
  part: "DOUBLE",
  flag: "BOOLEAN",
  moment: "TIMESTAMP",
} as const;

test("every value and every NULL comes back from DuckDB as it went in", async () => {
  const instance = await DuckDBInstance.create();
  onTestFinished(() => instance.closeSync());
  const connection = await instance.connect();
  await connection.run(`CREATE TABLE t (${Object.entries(columns).map((column) => column.join(" "))})`);
  const text = fc.oneof(fc.string({ maxLength: 14, size: "max" }), fc.string({ unit: "binary" }), fc.constant("a\0b"));
  const row = fc.record(
    {
      text,
      list: fc.array(text, { maxLength: 5 }),
      whole: fc.maxSafeInteger(),
      part: fc.double({ noNaN: true, noDefaultInfinity: true }),
      flag: fc.boolean(),
      moment: fc.maxSafeInteger(),
    },
    { requiredKeys: [] },
  );
  const rows = fc.sample(row, { seed: 1, numRuns: 5000 }).map((values, place) => ({ ...values, place }));

  const appending = new Appending(connection);
  const target = { name: "t", columns };
  for (const [start, end] of [
    [0, 3],
    [3, 4500],
    [4500, 5000],
  ])
    await appending.add(target, rows.slice(start, end));
  appending.flush();

  const read = await connection.runAndReadAll("SELECT * REPLACE (epoch_us(moment) AS moment) FROM t ORDER BY place");
  const plain = (value: unknown) => (typeof value === "bigint" ? Number(value) : (value ?? undefined));
  const stored = read
    .getRowObjectsJS()
    .map((found) => Object.fromEntries(Object.entries(found).map(([name, value]) => [name, plain(value)])));
  expect(stored).toEqual(rows);
  // DuckDB compares short texts by their padded bytes.
  const equal = await connection.runAndReadAll(
    "SELECT count(*) FROM t WHERE text = reverse(reverse(text)) AND text ~ '[ -~]*'",
  );
  expect(Number(equal.value(0, 0))).toBe(rows.filter((one) => /^[ -~]*$/.test(one.text ?? "\n")).length);
});
