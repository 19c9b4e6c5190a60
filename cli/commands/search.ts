import type { Command } from "commander";
import { riskOfAction } from "../../ledger/readable/marks.js";
import { searchQuery } from "../../projectors/details/queries.js";
import { type Cell, rowObjects } from "../../projectors/sql/query.js";
import { handler, type Invocation, usage, wholeNumber } from "../invocation.js";
import { namesIn, unnamed, whoIn } from "../names.js";
import { clipped, shortId } from "../output/figures.js";
import { riskCell } from "../output/marks.js";
import { listLines } from "../output/rows.js";
import { mentionSpool } from "../output/spool.js";
import { say } from "../output/terminal.js";
import { alertsAbout } from "../risks.js";
import { sessionIdOf, sinceOption, vaultLocked } from "../subject.js";
import { askTables } from "../tables.js";

interface Options {
  agent?: string;
  session?: string;
  since?: string;
  limit: number;
}

export function register(program: Command): void {
  program
    .command("search")
    .description("find a file, a host or any text in prompts and commands")
    .argument("<text...>", "the text to find, in upper or lower case")
    .option("--agent <agent>", "only those of this agent")
    .option("--session <id>", "only those of this session")
    .addOption(sinceOption())
    .option("--limit <count>", "list at most this many", wholeNumber, 50)
    .action(handler(search));
}

async function search({ home, json, options, args, print }: Invocation<Options>): Promise<void> {
  const { agent, session, since, limit } = options;
  const text = args.join(" ");
  if (text.trim() === "") throw usage('the text is empty. Give one, as in "ledger search .env".');
  const sessionId = session && (await sessionIdOf(home, session));
  const answer = await askTables(home, searchQuery({ text, agent, sessionId, since, limit }));
  if (answer.vaultLocked) throw vaultLocked(home);
  const matches = rowObjects(answer);
  const actionIds = matches.flatMap(({ actionId }) => (actionId && !json ? String(actionId) : []));
  const alerts = await alertsAbout(home, { actionIds });
  const nameOf = !json && matches.some(({ personId }) => personId) ? await namesIn(home) : unnamed;
  mentionSpool(home);
  print({ matches }, () => {
    if (matches.length === 0)
      return [
        'Nothing matches. Only sessions that were recorded with details are searched, as those of "ledger setup" are.',
      ];
    const rows = matches.map((row) => [
      `${String(row.time).slice(0, 19)}Z`,
      whoIn(row, nameOf),
      shortId(String(row.sessionId ?? "")),
      shortId(String(row.actionId ?? "")),
      String(row.state ?? row.type ?? ""),
      riskCell(riskOfAction(alerts, String(row.actionId))),
      excerptOf(row, text.toLowerCase()),
    ]);
    return listLines(["time", "who", "session", "action", "state", "risk", "what"], rows);
  });
  if (limit > 0 && matches.length === limit) say(`These are the newest ${limit}. --limit gives more.`);
}

/** The summary, and the text that matched if the summary does not show it. */
function excerptOf({ summary, command, prompt, matched }: Record<string, Cell>, wanted: string): string {
  const texts = [summary, [matched].flat(), command, prompt].flat().filter((one) => typeof one === "string");
  const found = texts.find((one) => one.toLowerCase().includes(wanted)) ?? "";
  const from = Math.max(0, found.toLowerCase().indexOf(wanted) - 30);
  const excerpt = clipped(`${from > 0 ? "…" : ""}${found.slice(from)}`, 100);
  if (typeof summary !== "string") return excerpt;
  return found === summary ? summary : `${summary}  [${excerpt}]`;
}
