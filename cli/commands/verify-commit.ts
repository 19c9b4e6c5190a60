// `verify --commit`, from this home's log or from a bundle. Both judge the same entries with the same code.
import { appendFileSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import type { Held } from "../../ledger/bundle/held.js";
import { selectEntries } from "../../ledger/bundle/select.js";
import { commitUnchecked } from "../../ledger/bundle/verify.js";
import { Clone } from "../../ledger/commits/clone.js";
import { judgeCommit } from "../../ledger/commits/judge.js";
import { type CommitQuestion, describeSpan, type Span } from "../../ledger/commits/question.js";
import {
  checkRequirements,
  isRequirementName,
  type RequirementName,
  requirementNames,
} from "../../ledger/commits/requirements.js";
import { sessionsBehind } from "../../ledger/commits/sessions.js";
import type { OpenPart } from "../../ledger/details/steps.js";
import { openEvidence } from "../../ledger/evidence.js";
import { finding, judgementOf } from "../../ledger/lifecycle/verdict.js";
import { checksOf } from "../../ledger/verify/action.js";
import { failedReport, type Report } from "../../ledger/verify/report.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { requireOwnLog, traceNamedCommit } from "../commit-trace.js";
import { exitCodes, type Invocation, usage } from "../invocation.js";
import { type CommitReport, commitLines } from "../output/commit.js";
import { commitMarkdown } from "../output/commit-markdown.js";
import { counted } from "../output/terminal.js";
import type { ProvedCommit, Verified, VerifyOptions } from "./verify-options.js";

export async function verifyCommit(home: Home, given: string): Promise<Verified> {
  requireOwnLog(home);
  try {
    const evidence = openEvidence(home);
    const { question, open, warnings } = await traceNamedCommit(home, evidence, given);
    const entries = [...selectEntries(evidence, question, evidence.checkpoint.size)].map((index) =>
      evidence.log.entry(index),
    );
    const { judgement, commit } = prove(question, entries, open);
    const checks = checksOf(evidence);
    const report = { ...judgement, ...checks, warnings: [...checks.warnings, ...warnings] };
    return { report, subject: describeSpan(question), commit };
  } catch (error) {
    return { report: failedReport(error), subject: given };
  }
}

/** Compares a bundle that holds with the reader's clone: with the commit that they name, or else with the bundle's own. */
export async function checkAgainstClone(
  report: Report,
  stated: CommitQuestion,
  held: Held,
  given: string | undefined,
): Promise<Verified> {
  const span = await spanInClone(stated, given);
  if (!span) return { report, subject: describeSpan(stated), commit: prove(stated, held.entries(), held.open).commit };
  const byPath = new Map(stated.files.map((file) => [file.path, file]));
  const files = span.files.map((file) => ({ changes: [], ...byPath.get(file.path), ...file }));
  const strangers = span.files.filter(({ path, before, after }) => {
    const known = byPath.get(path);
    return !known || known.before !== before || known.after !== after;
  });
  const detail = `the bundle is about other content than ${counted(strangers.length, "file")} of this commit, such as ${strangers[0]?.path}. Ask for a new export`;
  const mismatch = strangers.length > 0 ? [finding("commit_mismatch", "fail_closed", detail)] : [];
  const matches =
    strangers.length > 0 ? [] : ["the statement lists each changed file with the ids that this clone has"];
  const compared = {
    ...report,
    ...judgementOf([...report.findings, ...mismatch]),
    checked: [...report.checked, ...matches],
    warnings: report.warnings.filter((warning) => warning !== commitUnchecked),
  };
  const { commit } = prove({ ...stated, ...span, files }, held.entries(), held.open);
  return { report: compared, subject: describeSpan(span), commit };
}

export function requirementsIn({ require: names }: VerifyOptions): RequirementName[] {
  const known = [...new Set(names)].filter(isRequirementName);
  if (names && (names.length === 0 || !names.every(isRequirementName)))
    throw usage(`--require takes one or more of ${requirementNames.join(", ")}.`);
  return known;
}

/** Prints a commit's report, and gives the exit code. As a check it passes or fails, and is never partial. */
export function printCommit(
  { report: given, subject, commit, shown }: Verified,
  spooled: unknown,
  invocation: Invocation<VerifyOptions>,
): number {
  const { options, print } = invocation;
  const requirements = commit ? checkRequirements(requirementsIn(options), commit) : [];
  const unmet = requirements.flatMap(({ name, failures: [first, ...rest] }) =>
    first
      ? finding(
          "requirement_unmet",
          "fail_closed",
          `${name}: ${first}${rest.length > 0 ? `, and ${rest.length} more` : ""}`,
        )
      : [],
  );
  const report: CommitReport = {
    ...given,
    ...judgementOf([...given.findings, ...unmet]),
    files: [],
    sessions: [],
    ...commit,
    requirements,
  };
  const markdown = options.require || options.summary !== undefined ? commitMarkdown(report, subject) : undefined;
  if (options.summary !== undefined) appendSummary(options.summary, markdown ?? []);
  print({ ...report, ...shown?.document, markdown: markdown?.join("\n"), spooled }, () => [
    ...((options.require && markdown) || commitLines(report, subject)),
    ...(shown?.lines() ?? []),
  ]);
  return options.require ? Number(report.verdict === "fail_closed") : exitCodes[report.verdict];
}

function prove(question: CommitQuestion, entries: readonly Entry[], open: OpenPart) {
  const judged = judgeCommit(question, entries, open);
  const { head, base = null } = question;
  const commit: ProvedCommit = {
    commit: { head, base },
    files: judged.files,
    sessions: sessionsBehind(judged, entries, open),
  };
  return { judgement: judgementOf(judged.findings), commit };
}

async function spanInClone({ head, base }: CommitQuestion, given: string | undefined): Promise<Span | undefined> {
  const clone = new Clone(process.cwd());
  if (given !== undefined) return clone.span(given);
  return (await clone.has(head)) && (await clone.has(base ?? head)) ? clone.between({ head, base }) : undefined;
}

function appendSummary(path: string, lines: readonly string[]): void {
  try {
    appendFileSync(path, `${lines.join("\n")}\n`);
  } catch (error) {
    throw new LedgerError("file_unwritable", `the summary cannot be written (${messageOf(error)}). Name another file.`);
  }
}
