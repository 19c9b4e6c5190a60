// `verify --all --projections` makes the same comparison in new processes, which is too slow to follow every fault.
import { openDatabase } from "../../dist/projectors/database.js";
import { tables } from "../../dist/projectors/tables/schema.js";

const stored = ["internal.steps", ...tables.filter((table) => !("select" in table)).map(({ name }) => name)];

/** How far the tables have got, and for each a digest of all its rows that ignores their order. */
export const digestsSql = [
  "SELECT 'cursor', size::VARCHAR FROM internal.cursor",
  ...stored.map((name) => `SELECT '${name}', sum(hash(whole_row))::VARCHAR FROM ${name} AS whole_row`),
].join(" UNION ALL ");

/** The digests of new tables, made from the log's first `size` entries. */
export async function replayedDigests(signed, size) {
  const database = await openDatabase(":memory:", signed, { memoryMegabytes: 512 });
  try {
    await database.projection.apply(signed.log, [...signed.log.entries(0, size)], size);
    return new Map((await database.connection.runAndReadAll(digestsSql)).getRows());
  } finally {
    database.close();
  }
}
