import type { Home } from "../../infra/home.js";
import { alertsOf, requireAlert } from "../../ledger/alerts/alert.js";
import { maxBundleLineBytes } from "../../ledger/bundle/lines.js";
import { selectEntries } from "../../ledger/bundle/select.js";
import { needsCoverage } from "../../ledger/bundle/session-selection.js";
import type { Question, Range } from "../../ledger/bundle/statement.js";
import type { CommitQuestion } from "../../ledger/commits/question.js";
import type { Evidence } from "../../ledger/evidence.js";
import { resolveSession } from "../../ledger/verify/session.js";
import { LedgerError } from "../../proto/errors.js";
import { isoTime, parseMomentMicros } from "../../proto/time.js";
import { traceNamedCommit } from "../commit-trace.js";
import { usage } from "../invocation.js";
import { say } from "../output/terminal.js";

/** The options of `export` that choose what it holds. */
export interface Selectors {
  action?: string[];
  session?: string;
  commit?: string;
  alert?: string;
  agent?: string;
  since?: string;
  until?: string;
  all?: boolean;
  absent?: boolean;
  sample?: number;
  at?: number;
}

export function questionOf(selectors: Selectors, evidence: Evidence): Question {
  const { action, session, alert, agent, since, until, all, absent, sample, at } = selectors;
  const isRange = since !== undefined || until !== undefined || (agent !== undefined && action === undefined);
  const chosen = [action !== undefined, session !== undefined, alert !== undefined, isRange, all].filter(
    Boolean,
  ).length;
  if (agent === "") throw usage("--agent is empty. Name an agent.");
  if (absent && (action === undefined || agent !== undefined)) throw usage("--absent goes with --action alone.");
  const [actionId = "", ...others] = new Set(action);
  if (absent && others.length > 0) throw usage("--absent states the absence of one action. Run it for each.");
  if (at !== undefined && sample === undefined) throw usage("--at goes with --sample.");
  if (sample !== undefined) {
    const { size } = evidence.checkpoint;
    if ((action ?? session ?? alert) !== undefined || chosen > 1)
      throw usage("--sample draws from the whole log, or from --agent, --since and --until.");
    if (sample === 0) throw usage("--sample is 0. Give how many actions to draw.");
    if (at !== undefined && (at === 0 || at > size)) throw usage(`--at is not a size of this log. Give 1 to ${size}.`);
    return { type: "sample", count: sample, size: at ?? size, ...rangeOf(selectors) };
  }
  if (chosen !== 1)
    throw usage(
      "choose what to export with one of --action, --session, --alert, --commit, --agent or --since and --until, --sample and --all.",
    );
  if (alert !== undefined) return { type: "alert", alertId: requireAlert(evidence.find.action(alert), alert).id };
  // An older verifier would look for a request, which an alert does not have.
  if (others.length === 0 && !absent && alertsOf(evidence.find.action(actionId)).length > 0)
    return { type: "alert", alertId: actionId };
  if (others.length > 0) return { type: "actions", actionIds: [actionId, ...others], agent };
  if (action !== undefined) return absent ? { type: "absence", actionId } : { type: "action", actionId, agent };
  if (session !== undefined) {
    const sessionId = resolveSession(evidence, session);
    return { type: "session", sessionId, withCoverage: needsCoverage(evidence, sessionId) || undefined };
  }
  return isRange ? { type: "range", ...rangeOf(selectors) } : { type: "all" };
}

/** The question of a commit's bundle, which must fit in the one line of its statement. */
export async function commitQuestionOf(home: Home, evidence: Evidence, commit: string): Promise<CommitQuestion> {
  const { question, warnings } = await traceNamedCommit(home, evidence, commit);
  warnings.forEach(say);
  // The statement is JSON inside JSON.
  if (Buffer.byteLength(JSON.stringify(JSON.stringify(question))) < maxBundleLineBytes - 65_536) return question;
  throw new LedgerError(
    "too_large",
    "these files and their changes are too many for one bundle. Export a shorter range.",
  );
}

/** A named action or session that has no entries is more likely a slip than a question. */
export function requireAnswerable(question: Question, evidence: Evidence): void {
  const { size } = evidence.checkpoint;
  if (size === 0) throw new LedgerError("not_found", 'the log is empty. Run "ledger up" first.');
  if (question.type === "actions")
    for (const actionId of question.actionIds)
      requireAnswerable({ type: "action", actionId, agent: question.agent }, evidence);
  if (question.type !== "action" && question.type !== "session" && question.type !== "absence") return;
  const [first] = selectEntries(evidence, question, size);
  if (question.type === "absence" && first !== undefined) {
    throw new LedgerError(
      "action_present",
      `the action ${question.actionId} is not absent: entry ${first} has its id. Export it without --absent.`,
    );
  }
  if (question.type !== "absence" && first === undefined) {
    const what =
      question.type === "action"
        ? `action ${question.actionId}${question.agent ? ` of ${question.agent}` : ""}`
        : "such session";
    const hint = question.type === "action" ? ", and --absent states that an id has no entries" : "";
    throw new LedgerError(
      "not_found",
      `the log has no ${what}. "ledger ${question.type}s" lists those that it has${hint}.`,
    );
  }
}

function rangeOf({ agent, since, until }: Selectors): Range {
  const [from, to] = [since, until].map((text) =>
    text === undefined ? undefined : isoTime(parseMomentMicros(text, Date.now())),
  );
  if (from && to && from >= to) throw usage("--since is not before --until. Swap them.");
  return { agent, since: from, until: to };
}
