import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import * as z from "zod/mini";
import type { Home } from "../../infra/home.js";
import { acknowledgementEvent, homeHolder, type Severity, severities } from "../../ledger/alerts/alert.js";
import { detections } from "../../ledger/alerts/catalog.js";
import { alertsQuery } from "../../projectors/alerts/query.js";
import { type Cell, rowObjects } from "../../projectors/sql/query.js";
import { LedgerError } from "../../proto/errors.js";
import { handler, type Invocation, usage, wholeNumber } from "../invocation.js";
import { shortId } from "../output/figures.js";
import { riskCell } from "../output/marks.js";
import { listLines, tableLines } from "../output/rows.js";
import { mentionSpool } from "../output/spool.js";
import type { Styled } from "../output/terminal.js";
import { peopleFor, sessionIdOf, sinceOption } from "../subject.js";
import { askTables } from "../tables.js";

interface Options {
  since?: string;
  minSeverity?: Severity;
  state?: string;
  rule?: string;
  agent?: string;
  person?: string;
  session?: string;
  limit: number;
}

export function register(program: Command): void {
  const alerts = program.command("alerts").description("list alerts, and acknowledge them");
  alerts
    .command("list", { isDefault: true })
    .description("list alerts, the newest first (the default)")
    .addOption(sinceOption())
    .addOption(new Option("--min-severity <severity>", "only those that are at least this severe").choices(severities))
    .addOption(new Option("--state <state>", "only those in this state").choices(["open", "acknowledged"]))
    .option("--rule <name>", "only those that this rule raised")
    .option("--agent <agent>", "only those of this agent")
    .option("--person <email>", "only those of this person in the team")
    .option("--session <id>", "only those of this session")
    .option("--limit <count>", "list at most this many", wholeNumber, 100)
    .allowExcessArguments(false)
    .action(handler(list));
  alerts
    .command("ack")
    .description("record that you have seen one or more alerts")
    .argument("<id...>", "each alert's id, or the start of it")
    .action(handler(acknowledge));
  alerts.command("rules").description("list the built-in rules that raise alerts").action(handler(rules));
}

async function list({ home, options, print }: Invocation<Options>): Promise<void> {
  const { person, session, limit, ...filters } = options;
  const { personId, emails } = await peopleFor(home, person);
  const sessionId = session === undefined ? undefined : await sessionIdOf(home, session);
  const rows = rowObjects(await askTables(home, alertsQuery({ ...filters, personId, sessionId, limit: limit + 1 })));
  const alerts = rows.slice(0, limit).map((row) => ({ ...row, person: emails.get(String(row.personId)) ?? null }));
  const more = rows.length > limit;
  mentionSpool(home);
  print({ alerts, more }, () => {
    if (alerts.length === 0) return ["No alerts."];
    const columns = ["alert", "last raised (UTC)", "risk", "rule", "who", "session", "times", "state"];
    return [
      ...listLines(columns, alerts.map(cellsOf)),
      "",
      ...(more ? [`These are the newest ${limit}. --limit shows more.`] : []),
      '"ledger show ALERT" tells what happened, and "ledger alerts ack ALERT" says that you have seen it.',
    ];
  });
}

function cellsOf(row: Record<string, Cell>): (string | Styled)[] {
  return [
    shortId(String(row.id)),
    String(row.lastRaisedAt).slice(0, 16).replace("T", " "),
    riskCell(severities.find((one) => one === row.severity)),
    String(row.rule),
    row.personId ? `${row.person ?? row.personId} (${row.agent})` : String(row.agent ?? ""),
    row.sessionId ? shortId(String(row.sessionId)) : "",
    String(row.count),
    String(row.state),
  ];
}

/** Every id is looked up first, so that a mistake in one acknowledges none. */
async function acknowledge({ home, args, print }: Invocation<unknown>): Promise<void> {
  const found = new Map<string, Record<string, Cell>>();
  for (const given of args) {
    const row = await alertBy(home, given);
    found.set(String(row.id), row);
  }
  const open = [...found].flatMap(([id, { state }]) => (state === "open" ? id : []));
  const by = open.length > 0 ? await acknowledgeAs(home, open) : undefined;
  const alerts = [...found].map(([id, row]) => {
    const changed = open.includes(id);
    return { id, state: "acknowledged", changed, acknowledgedBy: changed ? by : row.acknowledgedBy };
  });
  print(args.length === 1 ? { ...alerts[0] } : { alerts }, () =>
    alerts.map(({ id, changed }) => (changed ? `Acknowledged ${id}.` : `${id} was already acknowledged.`)),
  );
}

async function alertBy(home: Home, given: string): Promise<Record<string, Cell>> {
  const [row, other] = given === "" ? [] : rowObjects(await askTables(home, alertsQuery({ id: given, limit: 2 })));
  if (other) throw usage(`several alerts' ids start with ${given}. Give more of it.`);
  if (!row) throw new LedgerError("not_found", `no alert has the id ${given}. "ledger alerts" lists them.`);
  return row;
}

/** A person signs in where they can, once for all. Otherwise all that is known is that they hold the ledger's home. */
async function acknowledgeAs(home: Home, ids: readonly string[]): Promise<string> {
  const { readRoleKey } = await import("../../ledger/sign-in/role-key.js");
  if (existsSync(home.link) || readRoleKey(home)) {
    return (await import("../signed-in.js")).acting(home, async (server, who) => {
      for (const id of ids) await server.ask(`/api/v1/alerts/${id}/ack`, z.object({}), { body: {} });
      return who.personId;
    });
  }
  const { logRecord } = await import("../services/control.js");
  for (const id of ids) await logRecord(home, acknowledgementEvent(id, homeHolder));
  return homeHolder;
}

async function rules({ home, print }: Invocation<unknown>): Promise<void> {
  const { policyOf, sealedPolicy } = await import("../../ingest/edge/gate/policy-file.js");
  const sealed = existsSync(home.format) ? sealedPolicy(home) : undefined;
  const tuned = sealed ? policyOf(sealed).alerts : {};
  const rules = Object.entries(detections).map(([name, usual]) => {
    const { off, severity = usual.severity, outcome = usual.outcome ?? "allow", freeze } = tuned[name] ?? {};
    const control = off ? "allow" : freeze ? "freeze" : outcome;
    return { name, severity: off ? "off" : severity, control, explanation: usual.explanation };
  });
  const rows = rules.map(({ name, severity, control, explanation }) => [
    name,
    severity,
    control === "allow" ? "" : control,
    explanation,
  ]);
  print({ rules }, () => tableLines({ columns: ["detection", "severity", "in control mode", "means"], rows }));
}
