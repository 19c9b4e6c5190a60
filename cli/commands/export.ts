import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import type { Home } from "../../infra/home.js";
import { describeQuestion } from "../../ledger/bundle/statement.js";
import { detailRoles } from "../../ledger/details/format.js";
import { openEvidence } from "../../ledger/evidence.js";
import { describeCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { recordEvent } from "../../ledger/state/record.js";
import { nameRole } from "../../ledger/team/names.js";
import { requireOwnLog } from "../commit-trace.js";
import { Discloser } from "../exports/content.js";
import { exportFormats } from "../exports/formats.js";
import { commitQuestionOf, questionOf, requireAnswerable, type Selectors } from "../exports/question.js";
import { witnessedEvidence } from "../exports/witnessed.js";
import { commaList, handler, type Invocation, repeated, usage, wholeNumber } from "../invocation.js";
import { writeWhole } from "../output/file.js";
import { mentionSpool } from "../output/spool.js";
import { counted, plain } from "../output/terminal.js";
import { logOrSpool } from "../services/control.js";
import { wholeId } from "../short-ids.js";
import { findSubject } from "../subject.js";

interface Options extends Selectors {
  out: string;
  format: keyof typeof exportFormats;
  table?: string;
  withDetails?: boolean;
  withContent?: string[] | true;
}

export function register(program: Command): void {
  program
    .command("export")
    .description("write evidence to a file, for an auditor or another tool")
    .option("--action <id>", "one action; may be repeated", repeated)
    .option("--session <id>", "every action of a session")
    .option("--commit <rev>", "the sessions behind a commit or a range of this clone, with its files' paths and ids")
    .option("--alert <id>", "an alert, with the actions that it cites")
    .option("--agent <agent>", "every action of an agent; with --action, whose action it is")
    .option("--since <time>", "actions with an entry recorded from this time: ISO, or a duration such as 2h")
    .option("--until <time>", "and before this time")
    .option("--all", "the whole log")
    .option("--absent", "with --action: state that the log has no entry with this id")
    .option(
      "--sample <count>",
      "a random sample of this many actions, which a reader can check was fairly drawn; --agent, --since and --until narrow it",
      wholeNumber,
    )
    .option("--at <size>", "with --sample: draw as at this earlier size of the log", wholeNumber)
    .requiredOption("--out <file>", "where to write it")
    .addOption(new Option("--format <format>", "what to write").choices(Object.keys(exportFormats)).default("bundle"))
    .option("--table <name>", "with parquet or jsonl: which table (default: events)")
    .option("--with-details", "with bundle or html: disclose prompts, commands, files and hosts")
    .option(
      "--with-content [roles]",
      "with bundle or html: disclose the vault's content, or only roles such as request,response",
      commaList,
    )
    .action(handler(exportEvidence));
}

async function exportEvidence({ home, options: given, print }: Invocation<Options>): Promise<void> {
  const options = given.absent ? given : await withWholeIds(home, given);
  const { out, format, table, withDetails, withContent: roles } = options;
  const details = options.commit === undefined ? detailRoles : [...detailRoles, nameRole];
  const withContent = withDetails && roles !== true ? [...details, ...(roles ?? [])] : roles;
  if (table !== undefined && format !== "parquet" && format !== "jsonl")
    throw usage("--table goes with --format parquet or jsonl.");
  const isProof = ["bundle", "html"].includes(format);
  if (options.absent && !isProof)
    throw usage("--absent makes a signed statement, so it needs a bundle. Leave out --format.");
  if (withContent && !isProof)
    throw usage(`--with-${roles ? "content" : "details"} goes with --format bundle or html.`);
  if (options.commit !== undefined) requireCommitAlone(home, options, isProof);
  if (existsSync(home.link) && withContent)
    throw usage("details and content are sealed to the server, so only it can disclose them. Run this export there.");
  const spooled = existsSync(home.link) ? undefined : mentionSpool(home);
  const { question, entries, checkpoint, key, discloser } = existsSync(home.link)
    ? { ...(await (await import("../joined/export.js")).exportOwn(home, out, format, options)), discloser: undefined }
    : await exportFromLog(home, options, isProof, withContent);
  print({ out, format, question, entries, content: discloser?.counts, checkpoint, key, spooled }, () => [
    plain(`Wrote ${out}: ${describeQuestion(question)}, ${counted(entries, "entry", "entries")}.`),
    ...(question.type === "sample" ? [`Add --at ${question.size} to draw the same actions again.`] : []),
    ...(discloser ? [discloser.summary()] : []),
    ...(isProof
      ? [`To check it, its reader needs this key. Send it apart from the file, by a way that they trust: ${key}`]
      : []),
  ]);
}

async function withWholeIds(home: Home, options: Options): Promise<Options> {
  const whole = { ...options };
  if (options.session) whole.session = await wholeId(home, options.session, "session");
  if (options.action) whole.action = [];
  for (const id of options.action ?? []) whole.action?.push(await wholeId(home, id, "action"));
  return whole;
}

function requireCommitAlone(home: Home, options: Options, isProof: boolean): void {
  const others = ["action", "session", "alert", "agent", "since", "until", "all", "absent", "sample", "at"] as const;
  const other = others.find((name) => options[name] !== undefined);
  if (other) throw usage(`--commit chooses what to export, so leave out --${other}.`);
  if (!isProof) throw usage("--commit goes with --format bundle or html.");
  requireOwnLog(home);
}

async function exportFromLog(home: Home, options: Options, isProof: boolean, withContent: Options["withContent"]) {
  const { out, format, table } = options;
  const evidence = isProof ? await witnessedEvidence(home) : openEvidence(home);
  const { commit } = options;
  const alert = options.alert && ((await findSubject(home, evidence, options.alert, ["action"]))?.id ?? options.alert);
  const question =
    commit === undefined ? questionOf({ ...options, alert }, evidence) : await commitQuestionOf(home, evidence, commit);
  requireAnswerable(question, evidence);

  const roles = withContent ?? (commit === undefined ? undefined : []);
  const discloser = roles && (await Discloser.open(home, evidence, roles, question));
  const write = await exportFormats[format]();
  const entries = await writeWhole(out, (path) => write({ home, evidence, question, path, table, discloser }));
  const checkpoint = describeCheckpoint(evidence.checkpoint);
  const content = discloser?.counts;
  // Paths and ids are content, which the log must not hold.
  const logged = question.type === "commit" ? { type: question.type, files: question.files.length } : question;
  await logOrSpool(home, recordEvent("export", { format, question: logged, entries, content, size: checkpoint.size }));
  return { question, entries, checkpoint, key: evidence.verifier.text, discloser };
}
