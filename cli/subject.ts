// What the commands that look things up share: the session or the action that a person means by an id, and their filters.
import { Option } from "commander";
import type { Home } from "../infra/home.js";
import type { Evidence } from "../ledger/evidence.js";
import { resolveSession } from "../ledger/verify/session.js";
import { askSql } from "../projectors/sql/client.js";
import { LedgerError } from "../proto/errors.js";
import { isoTime, parseMomentMicros } from "../proto/time.js";
import { usage } from "./invocation.js";

export interface Subject {
  readonly type: "session" | "action";
  readonly id: string;
}

const columns = { session: ["session_id", "client_session_id"], action: ["action_id"] } as const;

/** Nothing if no id of these types starts like that. */
export async function findSubject(
  home: Home,
  evidence: Evidence,
  given: string,
  types: readonly Subject["type"][],
): Promise<Subject | undefined> {
  const sessionId = resolveSession(evidence, given);
  if (types.includes("session") && !evidence.find.session(sessionId).next().done)
    return { type: "session", id: sessionId };
  if (types.includes("action") && evidence.find.action(given).length > 0) return { type: "action", id: given };
  if (given === "") return undefined;
  const selects = types.flatMap((type) =>
    columns[type].map((column) => `SELECT '${type}', ${column} FROM events WHERE starts_with(${column}, $1)`),
  );
  const sql = `SELECT DISTINCT * FROM (${selects.join(" UNION ALL ")}) ORDER BY ALL LIMIT 4`;
  const { rows } = await askSql(home, { sql, parameters: [given] });
  if (rows.length > 1)
    throw usage(`several ids start with ${given}, such as ${rows.map(([, id]) => id).join(", ")}. Give more of it.`);
  const [type, id] = rows[0] ?? [];
  return id ? { type: type === "session" ? "session" : "action", id: String(id) } : undefined;
}

/** For a filter. An id that matches no session is kept, and then matches nothing. */
export async function sessionIdOf(home: Home, evidence: Evidence, given: string): Promise<string> {
  return (await findSubject(home, evidence, given, ["session"]))?.id ?? given;
}

/** Its value is an ISO time. */
export function sinceOption(): Option {
  return new Option("--since <time>", "an ISO time, or a duration such as 2h").argParser((text) =>
    isoTime(parseMomentMicros(text, Date.now())),
  );
}

export function vaultLocked(): LedgerError {
  return new LedgerError(
    "vault_locked",
    'the vault is locked, so details cannot be searched. Run "ledger vault unlock".',
  );
}
