import * as z from "zod/mini";
import type { Home } from "../../infra/home.js";
import type { Answer, Cell, Query } from "../../projectors/sql/query.js";
import { readingServer } from "../signed-in.js";

const cell: z.ZodMiniType<Cell> = z.json();
const answerShape = z.object({
  columns: z.array(z.string()),
  rows: z.array(z.record(z.string(), cell)),
  size: z.number(),
  vaultLocked: z.optional(z.boolean()),
});

/** The rows are the server's word. Nothing here can prove them. */
export async function askServer(home: Home, query: Query): Promise<Omit<Answer, "readDetails">> {
  const request = { body: { query: query.sql, parameters: query.parameters }, timeoutMillis: 600_000 };
  const answer = await readingServer(home).server.ask("/api/v1/sql", answerShape, request);
  const { columns, rows, size, vaultLocked = false } = answer;
  return { columns, rows: rows.map((row) => columns.map((name) => row[name] ?? null)), size, vaultLocked };
}
