import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { Home } from "../../infra/home.js";
import { openDetails } from "../../ledger/details/steps.js";
import { openEvidence } from "../../ledger/evidence.js";
import type { ActionFilter } from "../../ledger/lifecycle/action-filter.js";
import { riskOfAction, verdictNamed } from "../../ledger/readable/marks.js";
import { readVaultKey } from "../../ledger/vault/key.js";
import { actionsQuery } from "../../projectors/sql/actions.js";
import { askSql } from "../../projectors/sql/client.js";
import { type Cell, rowObjects } from "../../projectors/sql/query.js";
import { phases } from "../../proto/event.js";
import { handler, type Invocation, wholeNumber } from "../invocation.js";
import { namesIn, unnamed, whoIn } from "../names.js";
import { recordCell, riskCell } from "../output/marks.js";
import { listLines } from "../output/rows.js";
import { mentionSpool } from "../output/spool.js";
import { alertsAbout } from "../risks.js";
import { sessionIdOf, sinceOption, vaultLocked, verdictOption } from "../subject.js";
import { partsOf } from "./show.js";

interface Options {
  agent?: string;
  session?: string | undefined;
  since?: string;
  verdict?: string;
  state?: string;
  person?: string;
  file?: string;
  host?: string;
  limit: number;
}

export function register(program: Command): void {
  program
    .command("actions")
    .description("list tool calls and model calls, the newest first")
    .option("--agent <agent>", "only those of this agent")
    .option("--person <email>", "only those of this person in the team")
    .option("--session <id>", "only those of this session")
    .addOption(sinceOption())
    .addOption(verdictOption())
    .addOption(
      new Option("--state <state>", "only those in this state").choices(phases.filter((phase) => phase !== "note")),
    )
    .option("--file <path>", "only those that touched this file, one in this folder, or one that matches this pattern")
    .option("--host <host>", "only those that reached this host, or one under it")
    .option("--limit <count>", "list at most this many", wholeNumber, 50)
    .action(handler(actions));
}

async function actions({ home, json, options, print }: Invocation<Options>): Promise<void> {
  const { file, person, ...rest } = options;
  // A path that is not absolute may be from here, or from any folder in which an agent worked.
  const filter = {
    ...rest,
    paths: file === undefined ? undefined : [resolve(file), `*/${file.replace(/^\.\/|\/+$/g, "")}`],
  };
  const found = existsSync(home.link)
    ? await (await import("../joined/actions.js")).ownActions(home, filter, person)
    : await actionsInLog(home, filter, person);
  mentionSpool(home);
  const actionIds = json ? [] : found.map(({ actionId }) => String(actionId));
  // A joined machine may list its own actions, but reads alerts only once its person has signed in.
  const alerts = await alertsAbout(home, { actionIds }).catch((error: unknown) => {
    if (!existsSync(home.link)) throw error;
  });
  const nameOf = !json && found.some(({ personId }) => personId) ? await namesIn(home) : unnamed;
  print(found, () => {
    if (found.length === 0) return ["No actions match."];
    const rows = found.map((row) => [
      `${String(row.requestedAt ?? row.recordedAt).slice(0, 19)}Z`,
      whoIn(row, nameOf),
      ...[row.kind, row.name, row.state].map((cell) => String(cell ?? "")),
      ...(alerts ? [riskCell(riskOfAction(alerts, String(row.actionId)))] : []),
      recordCell(verdictNamed(row.verdict), Array.isArray(row.reasons) ? row.reasons : []),
      String(row.actionId),
      String(row.summary ?? ""),
    ]);
    const last = found.some(({ summary }) => summary) ? "summary" : "";
    return listLines(
      ["time", "who", "kind", "name", "state", ...(alerts ? ["risk"] : []), "record", "action", last],
      rows,
    );
  });
}

async function actionsInLog(home: Home, filter: ActionFilter, given?: string): Promise<Record<string, unknown>[]> {
  const session = filter.session && (await sessionIdOf(home, filter.session));
  const person = given && (await (await import("../people.js")).People.of(home)).require(given);
  const answer = await askSql(home, actionsQuery({ ...filter, session }, { person }));
  if (answer.vaultLocked) throw vaultLocked(home);
  const rows = rowObjects(answer);
  const summaries = await summariesOf(home, rows);
  return rows.map((row, place) => ({ ...row, summary: summaries[place] ?? null }));
}

async function summariesOf(home: Home, rows: readonly Record<string, Cell>[]): Promise<(string | undefined)[]> {
  if (rows.length === 0 || !readVaultKey(home)) return [];
  const evidence = openEvidence(home);
  const open = await partsOf(home, evidence);
  return rows.map((row) => {
    const entries = evidence.find.action(String(row.actionId)).filter(({ agent }) => agent === row.agent);
    return openDetails(entries, open).details?.summary;
  });
}
