import { basename } from "node:path";
import type { Command } from "commander";
import { type Citing, riskOfSession, verdictNamed } from "../../ledger/readable/marks.js";
import { sessionsQuery } from "../../projectors/details/queries.js";
import { type Cell, rowObjects } from "../../projectors/sql/query.js";
import { handler, type Invocation, wholeNumber } from "../invocation.js";
import { clipped, dollars, shortId, shortSpan } from "../output/figures.js";
import { recordCell, riskCell } from "../output/marks.js";
import { listLines } from "../output/rows.js";
import { mentionSpool } from "../output/spool.js";
import { type Styled, say } from "../output/terminal.js";
import { alertsAbout } from "../risks.js";
import { howToUnlock, peopleFor, sinceOption, verdictOption } from "../subject.js";
import { askTables } from "../tables.js";

interface Options {
  agent?: string;
  person?: string;
  since?: string;
  verdict?: string;
  search?: string;
  limit: number;
}

export function register(program: Command): void {
  program
    .command("sessions")
    .description("list recent sessions, with their cost, risk and record")
    .option("--agent <agent>", "only those of this agent")
    .option("--person <email>", "only those of this person in the team")
    .addOption(sinceOption())
    .addOption(verdictOption())
    .option("--search <text>", "only those with this text in a prompt, a command, a file or a host")
    .option("--limit <count>", "list at most this many", wholeNumber, 20)
    .action(handler(sessions));
}

async function sessions({ home, json, options, print }: Invocation<Options>): Promise<void> {
  const { agent, person, since, verdict, search: text, limit } = options;
  const { personId, emails } = await peopleFor(home, person);
  const answer = await askTables(home, sessionsQuery({ agent, personId, since, verdict, text, limit, details: true }));
  const rows = rowObjects(answer);
  const sessionIds = rows.flatMap(({ sessionId, alerts }) => (alerts && !json ? String(sessionId) : []));
  const raised = await alertsAbout(home, { sessionIds });
  const sessions = rows.map((row) => ({ ...row, person: emails.get(String(row.personId)) ?? null }));
  mentionSpool(home);
  if (answer.vaultLocked) say(`The vault is locked, so prompts, folders and files are left out. ${howToUnlock(home)}`);
  print({ sessions }, () => {
    if (sessions.length > 0)
      return listLines(
        columns,
        sessions.map((row) => cellsOf(row, raised)),
      );
    return [
      agent || person || since || verdict || text
        ? "No sessions match."
        : 'No sessions yet. Run "ledger setup" where your agents run, and then start a session of one.',
    ];
  });
}

// biome-ignore format: a heading reads best as one line
const columns = ["session", "started (UTC)", "who", "where", "took", "cost", "changed", "denied", "alerts", "risk", "record", "first prompt"];

function cellsOf(row: Record<string, Cell>, alerts: readonly Citing[]): (string | Styled)[] {
  const folder = row.repository ?? row.cwd;
  const where = `${folder ? basename(String(folder)) : (row.project ?? "")}${row.branch ? ` (${row.branch})` : ""}`;
  return [
    shortId(String(row.sessionId)),
    String(row.startedAt).slice(0, 16).replace("T", " "),
    row.personId ? `${row.person ?? row.personId} (${row.agent})` : String(row.agent ?? ""),
    clipped(where, 28),
    shortSpan(Number(row.durationMs)),
    row.costUsd === null ? "" : dollars(Number(row.costUsd)),
    String(row.filesChanged ?? ""),
    String(row.denials || ""),
    String(row.alerts || ""),
    riskCell(riskOfSession(alerts, String(row.sessionId))),
    recordCell(verdictNamed(row.verdict)),
    clipped(String(row.firstPrompt ?? ""), 48),
  ];
}
