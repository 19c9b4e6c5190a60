// opencode keeps its sessions in SQLite, which Node 20 cannot read, so its own "db" command runs the queries. The file
// also holds its sign-ins. Only the tables session, message and part are asked for.
import { execFile } from "node:child_process";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { promisify } from "node:util";
import type { TranscriptLine } from "../../../ingest/edge/transcripts/facts.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { parsedJson } from "../../../proto/json.js";
import { objectsIn } from "../../vendors/document.js";
import { textOf } from "../tools.js";

const rowsInPage = 4000;

/** A subagent has a session of its own, and its work belongs to the one at the top. */
const withRoots = `WITH RECURSIVE roots(id, root) AS (
  SELECT id, id FROM session WHERE parent_id IS NULL
  UNION SELECT session.id, root FROM session JOIN roots ON session.parent_id = roots.id)`;

const queries = [
  `SELECT item.rowid AS place, json_object('session', root, 'id', item.id, 'time', item.time_created,
     'cwd', session.directory, 'role', message.data ->> 'role', 'part', json(item.data),
     'subagent', iif(root = session.id, NULL, coalesce(message.data ->> 'agent', 'subagent')),
     'subagentId', nullif(session.id, root)) AS line
   FROM part AS item JOIN message ON message.id = item.message_id
     JOIN session ON session.id = item.session_id JOIN roots ON roots.id = session.id
   WHERE (item.data ->> 'type' = 'tool' OR item.data ->> 'type' = 'text' AND message.data ->> 'role' = 'user')`,
  `SELECT item.rowid AS place, json_object('session', root, 'id', item.id, 'reply', json_object(
     'modelID', item.data ->> 'modelID', 'tokens', item.data -> 'tokens', 'time', item.data -> 'time')) AS line
   FROM message AS item JOIN roots ON roots.id = item.session_id
   WHERE item.data ->> 'role' = 'assistant'`,
];

export async function* rowsOf(path: string): AsyncGenerator<TranscriptLine> {
  if (!(await isDatabase(path)))
    throw new LedgerError("file_unreadable", `${path} is not a SQLite database. Give opencode's opencode.db.`);
  let number = 0;
  for (const query of queries) {
    for (let after = 0, isFull = true; isFull; ) {
      const rows = await ask(
        path,
        `${withRoots} ${query} AND item.rowid > ${after} ORDER BY item.rowid LIMIT ${rowsInPage}`,
      );
      for (const { line } of rows) yield { number: ++number, text: textOf(line) };
      after = Number(rows.at(-1)?.place);
      isFull = rows.length === rowsInPage;
    }
  }
}

/** Given any other path, opencode would make a database there. */
async function isDatabase(path: string): Promise<boolean> {
  const file = await open(path).catch(() => undefined);
  try {
    return (await file?.read(Buffer.alloc(16)))?.buffer.toString("latin1") === "SQLite format 3\0";
  } finally {
    await file?.close();
  }
}

async function ask(path: string, query: string): Promise<Record<string, unknown>[]> {
  const env = {
    ...process.env,
    OPENCODE_DB: resolve(path),
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
  };
  const options = { env, cwd: tmpdir(), maxBuffer: 500e6, timeout: 300_000 };
  try {
    const { stdout } = await promisify(execFile)("opencode", ["db", "--pure", "--format", "json", query], options);
    const rows = parsedJson(stdout);
    if (!Array.isArray(rows)) throw new Error("its answer is not a list of rows");
    return objectsIn(rows);
  } catch (cause) {
    const message = hasCode(cause, "ENOENT")
      ? `only opencode can read ${path}, and it is not on the PATH. Put it there, and import again.`
      : `"opencode db" could not read the sessions in ${path}. Check that opencode starts, and import again.`;
    throw new LedgerError("file_unreadable", message, { cause });
  }
}
