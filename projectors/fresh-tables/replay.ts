import type { Config } from "../../infra/config.js";
import type { Tree } from "../../ledger/bundle/replay.js";
import { AnswerDigest, type SqlQuestion, type Statement } from "../../ledger/bundle/statement.js";
import { native } from "../../ledger/keys/native.js";
import { LedgerError } from "../../proto/errors.js";
import { rowObjects } from "../sql/query.js";
import { schemaVersion } from "../tables/schema.js";
import { answerOnFreshTables } from "./client.js";
import { earlierSchema } from "./schemas.js";

/** Throws unless the query, run on a copy of the log, gives exactly the stated rows. */
export async function replayQuery(
  path: string,
  tree: Tree,
  { question, answer }: Pick<Statement, "answer"> & { question: SqlQuestion },
  settings: Config["sql"],
): Promise<void> {
  const replayed = await answerOnFreshTables({
    path,
    tree,
    sql: question.query,
    schema: question.schema,
    settings,
    repeatable: true,
  });
  const digest = new AnswerDigest(native);
  for (const row of rowObjects(replayed)) digest.addRow(row);
  const sameColumns = JSON.stringify(replayed.columns) === JSON.stringify(question.columns);
  if (sameColumns && digest.answer.digest === answer.digest) return;

  if (replayed.duckdb !== question.duckdb || (schemaVersion !== question.schema && !earlierSchema(question.schema))) {
    const versions = `DuckDB ${question.duckdb} and schema ${question.schema}, and this is ${replayed.duckdb} and ${schemaVersion}`;
    throw new LedgerError(
      "format_unsupported",
      `the replay gives another answer, but the statement names ${versions}. Do not rely on it until a replay with that version of evidence-ledger agrees.`,
    );
  }
  throw new LedgerError(
    replayed.rows.length > answer.count ? "entries_omitted" : "tampered",
    `the log answers the query with other rows (${replayed.rows.length}) than the signed statement (${answer.count}). The statement is false. Keep the bundle: it is the proof.`,
  );
}
