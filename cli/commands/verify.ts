import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { requirementNames } from "../../ledger/commits/requirements.js";
import { type ActionReport, verifyAction } from "../../ledger/verify/action.js";
import { failedReport, type Report } from "../../ledger/verify/report.js";
import { exitCodes, handler, type Invocation, repeated, usage } from "../invocation.js";
import { listOption } from "../list-option.js";
import { namesIn, unnamed } from "../names.js";
import { reportLines } from "../output/report.js";
import { mentionSpool } from "../output/spool.js";
import { wholeId } from "../short-ids.js";
import type { Verified, VerifyOptions } from "./verify-options.js";

export function register(program: Command): void {
  program
    .command("verify")
    .description("check that a record is whole and unaltered")
    .option("--action <id>", "one action")
    .option("--agent <agent>", "with --action: whose action it is")
    .option("--input <file>", "with --action: check that this is its input, as JSON or as a bare shell command")
    .option("--session <id>", "every action of a session, by the ledger's id for it or the agent's own")
    .option("--commit <rev>", "where each file of a commit or a range came from; with --bundle, offline")
    .addOption(
      listOption(
        "--require <checks>",
        `with --commit: fail unless it is each of these that you list: ${requirementNames.join(", ")}`,
        requirementNames,
      ),
    )
    .option("--summary <file>", "with --commit: add the report to this file, as Markdown")
    .option("--all", "the integrity of the whole log and its index")
    .option(
      "--since-checkpoint <file>",
      "with --all: checkpoints that you saved earlier, which the log must still match",
    )
    .option("--projections", "with --all: also compare every row of the tables with the log")
    .option("--bundle <file>", "an exported bundle, offline")
    .option("--key <vkey>", "with --bundle: the log's verifier key, or a file that holds it or its chain")
    .option("--replay [copy]", "with --bundle: compute its answer again from a copy of log/ (default: this home)")
    .option("--show", "with --bundle: also print its sessions and any content that it includes")
    .option(
      "--witness <vkey>",
      "require this witness's cosignature, by key, key file or name; may be repeated",
      repeated,
    )
    .action(handler(verify));
}

export async function verify(invocation: Invocation<VerifyOptions>): Promise<number> {
  const { options } = invocation;
  const given = (name: keyof VerifyOptions): boolean => options[name] !== undefined;
  if ((["action", "session", "all", given("bundle") ? "bundle" : "commit"] as const).filter(given).length !== 1)
    throw usage("give one of --action, --session, --commit, --all and --bundle.");
  if (given("require") && !given("commit")) throw usage("--require goes with --commit.");
  if (given("summary") && !given("commit")) throw usage("--summary goes with --commit.");
  if (given("require")) (await import("./verify-commit.js")).requirementsIn(options);
  if (given("agent") && !given("action")) throw usage("--agent goes with --action.");
  if (given("input") && !given("action")) throw usage("--input goes with --action.");
  if (given("sinceCheckpoint") && !given("all")) throw usage("--since-checkpoint goes with --all.");
  if (given("key") && !given("bundle")) throw usage("--key goes with --bundle.");
  if (given("replay") && !given("bundle")) throw usage("--replay goes with --bundle.");
  if (given("show") && !given("bundle")) throw usage('--show goes with --bundle. For this ledger, use "ledger show".');
  if (given("projections") && !given("all")) throw usage("--projections goes with --all.");

  const chosen = await verifyChosen(invocation);
  const { subject, shown, alerts } = chosen;
  const report = given("bundle") ? chosen.report : await withFurtherChecks(chosen.report, invocation);
  const spooled = given("bundle") ? undefined : mentionSpool(invocation.home);
  if (given("commit") || chosen.commit)
    return (await import("./verify-commit.js")).printCommit({ ...chosen, report }, spooled, invocation);
  const nameOf = given("action") && !invocation.json ? await namesIn(invocation.home) : unnamed;
  invocation.print({ ...report, ...shown?.document, spooled }, () => [
    ...reportLines({ alerts, ...report }, subject, nameOf),
    ...(shown?.lines() ?? []),
  ]);
  return exitCodes[report.verdict];
}

/** One action is the common case, so the others load their code only when asked. */
async function verifyChosen(invocation: Invocation<VerifyOptions>): Promise<Verified> {
  const { options } = invocation;
  const { agent, input, commit, bundle, sinceCheckpoint } = options;
  if (bundle !== undefined) return (await import("./verify-bundle.js")).verifyBundleFile(bundle, invocation);
  const { home } = invocation;
  if (commit !== undefined) return (await import("./verify-commit.js")).verifyCommit(home, commit);
  const joined = existsSync(home.link) ? await import("../joined/verify.js") : undefined;
  if (options.action !== undefined) {
    const action = await wholeId(home, options.action, "action");
    const found = await (joined?.verifyAction ?? verifyAction)(home, action, agent);
    const isAbsent = found.reasons.includes("action_not_found") && !joined;
    const report = await (isAbsent ? withArchiveHint(found, home) : withApproversNamed(found, home));
    if (input === undefined) return { report, subject: action };
    return { report: await (await import("./verify-input.js")).withInput(home, report, input), subject: action };
  }
  if (options.session !== undefined) {
    const session = await wholeId(home, options.session, "session");
    const report = await (joined ?? (await import("../../ledger/verify/session.js"))).verifySession(home, session);
    return { report, subject: `session ${report.reasons.includes("action_not_found") ? session : report.sessionId}` };
  }
  const report =
    sinceCheckpoint === undefined
      ? await (await import("../../ledger/verify/all.js")).verifyAll(home)
      : await (await import("./verify-since.js")).verifySince(home, sinceCheckpoint);
  return { report, subject: "the whole log" };
}

async function withApproversNamed(report: ActionReport, home: Home): Promise<ActionReport> {
  if (!report.approvedBy) return report;
  return { ...report, approvedBy: report.approvedBy.map(await (await import("../directory.js")).approverNames(home)) };
}

async function withArchiveHint(report: ActionReport, home: Home): Promise<ActionReport> {
  const { logWithAction } = await import("../../ledger/archive.js");
  const { root } = logWithAction(home, report.actionId).home;
  const hint = `Another of this home's logs has an action with this id. Add --home ${root} to verify it there.`;
  return root === home.root ? report : { ...report, warnings: [...report.warnings, hint] };
}

async function withFurtherChecks(first: Report, invocation: Invocation<VerifyOptions>): Promise<Report> {
  const { home, options } = invocation;
  let report = first;
  try {
    if (options.projections && report.checked.length > 0) {
      const { compareProjections } = await import("../../projectors/fresh-tables/compare.js");
      report = { ...report, checked: [...report.checked, await compareProjections(home)] };
    }
    if (options.witness && report.checked.length > 0) {
      const required = await (await import("../key-arguments.js")).witnessKeys(options.witness, invocation);
      report = await (await import("../../ledger/verify/witnessed.js")).requireWitnesses(home, report, required);
    }
    return report;
  } catch (error) {
    return { ...report, ...failedReport(error, report.checkpoint) };
  }
}
