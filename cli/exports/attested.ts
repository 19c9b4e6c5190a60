import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { loadConfig } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { type BundleLine, maxBundleLineBytes, parseBundleLine } from "../../ledger/bundle/lines.js";
import { rowBundleLines } from "../../ledger/bundle/write.js";
import { keyedDigest } from "../../ledger/digests.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { describeCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { recordEvent } from "../../ledger/state/record.js";
import { answerOnFreshTables } from "../../projectors/fresh-tables/client.js";
import { type Rows, rowObjects } from "../../projectors/sql/query.js";
import { schemaVersion } from "../../projectors/tables/schema.js";
import { LedgerError } from "../../proto/errors.js";
import { writeWhole } from "../output/file.js";
import { mentionSpool } from "../output/spool.js";
import { counted, say } from "../output/terminal.js";
import { logOrSpool } from "../services/control.js";
import { witnessedEvidence } from "./witnessed.js";

/** Answers a query from the log itself, and writes the rows as a bundle with a signed statement. */
export async function attestQuery(home: Home, query: string, out: string): Promise<Rows> {
  const evidence = await witnessedEvidence(home);
  const keyring = loadKeyring(home);
  const tree = describeCheckpoint(evidence.checkpoint);
  if (tree.size === 0) throw new LedgerError("not_found", 'the log is empty. Run "ledger up" first.');
  const settings = loadConfig(home).sql;
  const answer = await answerOnFreshTables({ path: home.root, tree, sql: query, settings, repeatable: true });

  const { columns, duckdb } = answer;
  const question = { type: "sql", query, columns, duckdb, schema: schemaVersion } as const;
  function* text(): Generator<string> {
    for (const line of rowBundleLines(evidence, { question, rows: rowObjects(answer) }, keyring, new Date()))
      yield `${readable(line)}\n`;
  }
  await writeWhole(out, (draft) => pipeline(text(), createWriteStream(draft)));
  mentionSpool(home);
  // A query may quote content, which the log never holds.
  const queryDigest = keyedDigest(keyring.derive("query digest v1"), Buffer.from(query));
  const record = {
    format: "bundle",
    question: { type: "sql", queryDigest },
    rows: answer.rows.length,
    size: tree.size,
  };
  await logOrSpool(home, recordEvent("export", record));
  say(`Wrote ${out}: ${counted(answer.rows.length, "row")}, as of ${counted(tree.size, "entry", "entries")}.`);
  say(`Its reader needs this key, by a way that they trust: ${evidence.verifier.text}`);
  return answer;
}

/** A line that a verifier would refuse must not be written. */
function readable(line: BundleLine): string {
  const text = JSON.stringify(line);
  try {
    parseBundleLine({ number: 0, text: Buffer.byteLength(text) < maxBundleLineBytes ? text : undefined });
    return text;
  } catch {
    throw new LedgerError(
      "sql_limit",
      "a row is over 4 MiB, or nested too deeply, for a bundle. Select smaller values.",
    );
  }
}
