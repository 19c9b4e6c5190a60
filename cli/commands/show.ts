import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { alertsOf } from "../../ledger/alerts/alert.js";
import { approversIn } from "../../ledger/approvals/approvers.js";
import { actionStep, type OpenPart, type StoryStep } from "../../ledger/details/steps.js";
import { type Story, tellStory } from "../../ledger/details/story.js";
import { type Evidence, openEvidence } from "../../ledger/evidence.js";
import { actionsOf, firstOf } from "../../ledger/lifecycle/action.js";
import { passphraseVariable } from "../../ledger/vault/key.js";
import { openVaultReader } from "../../ledger/vault/reader.js";
import { readSession } from "../../ledger/verify/session.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { namesIn } from "../names.js";
import { mentionSpool } from "../output/spool.js";
import { actionLines, storyLines, type Whose, whoseIn } from "../output/story.js";
import { findSubject, type Subject } from "../subject.js";
import { askTables } from "../tables.js";
import type { ShowSource } from "./show-source.js";

interface Options {
  agent?: string;
}

export function register(program: Command): void {
  program
    .command("show")
    .description("tell what happened in a session, an action or an alert")
    .argument("[id]", "a session, an action or an alert, or the start of its id (default: the newest session)")
    .option("--agent <agent>", "whose action it is, if several agents used its id")
    .action(handler(show));
}

async function show({ home, json, options, args: [given], print }: Invocation<Options>): Promise<void> {
  const source = await (existsSync(home.link)
    ? (await import("../joined/show.js")).serverSource(home)
    : logSource(home));
  const subject = await (given === undefined ? newestSession(home) : source.find(given));
  mentionSpool(home);
  if (!subject) {
    const problem = given === undefined ? "the log has no session yet" : `no session or action has the id ${given}`;
    throw new LedgerError(
      "not_found",
      `${problem}. "ledger sessions" lists the sessions, and "ledger setup" starts recording.`,
    );
  }
  if (subject.type === "session") {
    const session = await source.session(subject.id);
    const told = tellStory(subject.id, session, await source.parts(session.entries));
    const named = await naming(home, session.entries);
    const story = { ...told, turns: told.turns.map((turn) => ({ ...turn, steps: turn.steps.map(named) })) };
    const whose = await whoseIs(home, session.entries);
    return print({ ...story, ...whose }, () => storyLines({ ...story, ...whose }));
  }
  const entries = await source.action(subject.id);
  const [alert] = alertsOf(entries);
  if (alert) return (await import("./show-alert.js")).showAlert(alert, await whoseIs(home, entries), source, print);
  const [action, ...others] = actionsOf(entries).filter(({ agent }) => (options.agent ?? agent) === agent);
  if (!action)
    throw new LedgerError(
      "not_found",
      `${subject.id} has no request or outcome. "ledger verify --action ${subject.id}" says more.`,
    );
  if (others.length > 0) throw usage(`several agents used the id ${subject.id}. Name one with --agent.`);
  const notes = entries.filter(({ agent, event }) => agent === action.agent && event.phase === "note");
  const step = (await naming(home, notes))(actionStep(action, notes, await source.parts(entries)));
  const sessionId = firstOf(action, (event) => event.sessionId);
  const raised = sessionId && !json ? alertsOf((await source.session(sessionId)).entries) : [];
  const citing = raised.filter(({ actionIds }) => actionIds.includes(action.actionId));
  const whose = await whoseIs(home, action.entries);
  print({ ...step, sessionId, ...whose }, () => actionLines({ ...step, sessionId, ...whose }, citing));
}

async function whoseIs(home: Home, entries: readonly Entry[]): Promise<Whose> {
  return whoseIn(entries).machine ? whoseIn(entries, await namesIn(home)) : {};
}

/** Puts approvers' emails in place of their ids, in the steps that are told from these entries. */
async function naming(home: Home, entries: readonly Entry[]): Promise<(step: StoryStep) => StoryStep> {
  if (!approversIn(entries)) return (step) => step;
  const nameOf = await (await import("../directory.js")).approverNames(home);
  const named = (step: StoryStep): StoryStep => ({
    ...step,
    approvedBy: step.approvedBy?.map(nameOf),
    steps: step.steps.map(named),
  });
  return named;
}

function logSource(home: Home): ShowSource {
  const evidence = openEvidence(home);
  return {
    find: (given) => findSubject(home, evidence, given, ["session", "action"]),
    session: async (id) => readSession(evidence, id),
    action: async (id) => evidence.find.action(id),
    parts: () => partsOf(home, evidence),
  };
}

export async function readStory(home: Home, evidence: Evidence, sessionId: string): Promise<Story> {
  return tellStory(sessionId, readSession(evidence, sessionId), await partsOf(home, evidence));
}

export async function newestSession(home: Home): Promise<Subject | undefined> {
  const sql = "SELECT arg_max(session_id, (time, log_index)) FROM events WHERE session_id IS NOT NULL";
  const id = (await askTables(home, { sql })).rows[0]?.[0];
  return typeof id === "string" ? { type: "session", id } : undefined;
}

/** Opens details from the vault itself, so it never waits for their tables. */
export async function partsOf(home: Home, evidence: Evidence): Promise<OpenPart> {
  const vault = await openVaultReader(home, evidence, process.env[passphraseVariable]);
  return (entry, content) => vault.read(entry, content);
}
