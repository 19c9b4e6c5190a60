// What the commands that look things up share: the session or the action that a person means by an id, and their filters.

import { existsSync } from "node:fs";
import { Option } from "commander";
import type { Home } from "../infra/home.js";
import { type Evidence, openEvidence } from "../ledger/evidence.js";
import { verdicts } from "../ledger/lifecycle/verdict.js";
import { resolveSession } from "../ledger/verify/session.js";
import { LedgerError } from "../proto/errors.js";
import { isoTime, parseMomentMicros } from "../proto/time.js";
import { usage } from "./invocation.js";
import { askTables } from "./tables.js";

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
  return subjectStarting(home, given, types);
}

export async function subjectStarting(
  home: Home,
  given: string,
  types: readonly Subject["type"][],
): Promise<Subject | undefined> {
  if (given === "") return undefined;
  const selects = types.flatMap((type) =>
    columns[type].map((column) => `SELECT '${type}', ${column} FROM events WHERE starts_with(${column}, $1)`),
  );
  const sql = `SELECT DISTINCT * FROM (${selects.join(" UNION ALL ")}) ORDER BY ALL LIMIT 4`;
  const { rows } = await askTables(home, { sql, parameters: [given] });
  if (rows.length > 1)
    throw usage(`several ids start with ${given}, such as ${rows.map(([, id]) => id).join(", ")}. Give more of it.`);
  const [type, id] = rows[0] ?? [];
  return id ? { type: type === "session" ? "session" : "action", id: String(id) } : undefined;
}

/** For a filter. An id that matches no session is kept, and then matches nothing. */
export async function sessionIdOf(home: Home, given: string): Promise<string> {
  const found = existsSync(home.link)
    ? subjectStarting(home, given, ["session"])
    : findSubject(home, openEvidence(home), given, ["session"]);
  return (await found)?.id ?? given;
}

/** Its value is an ISO time. */
export function sinceOption(): Option {
  return new Option("--since <time>", "only from this time on: an ISO time, or a duration such as 2h").argParser(
    (text) => isoTime(parseMomentMicros(text, Date.now())),
  );
}

export function verdictOption(): Option {
  const about = "only those whose record is intact (verified), incomplete (partial) or unreliable (fail_closed)";
  return new Option("--verdict <verdict>", about).choices(verdicts);
}

export function vaultLocked(home: Home): LedgerError {
  return new LedgerError("vault_locked", `the vault is locked, so details cannot be searched. ${howToUnlock(home)}`);
}

/** A joined machine reads the server's vault, and has none of its own to unlock. */
export function howToUnlock(home: Home): string {
  return `${existsSync(home.link) ? "Ask whoever runs the server to run" : "Run"} "ledger vault unlock".`;
}

/** The id of the person that a list is filtered by, and people's emails by their ids. A home with no team loads nothing. */
export async function peopleFor(
  home: Home,
  person: string | undefined,
): Promise<{ personId: string | undefined; emails: ReadonlyMap<string, string | null> }> {
  const hasPeople = person !== undefined || existsSync(home.team) || existsSync(home.link);
  const directory = hasPeople ? await import("./directory.js") : undefined;
  const personId = person === undefined ? undefined : await directory?.personIdOf(home, person);
  return { personId, emails: new Map((await directory?.directoryOf(home))?.map((one) => [one.personId, one.person])) };
}
