import { type Command, Option } from "commander";
import { selectEntries } from "../../ledger/bundle/select.js";
import { describeQuestion, type Question } from "../../ledger/bundle/statement.js";
import { type Evidence, openEvidence } from "../../ledger/evidence.js";
import { describeCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { recordEvent } from "../../ledger/records/record.js";
import { resolveSession } from "../../ledger/verify/session.js";
import { LedgerError } from "../../proto/errors.js";
import { isoTime, parseMomentMicros } from "../../proto/time.js";
import { exportFormats } from "../exports/formats.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { writeWhole } from "../output/file.js";
import { mentionSpool } from "../output/spool.js";
import { counted, plain } from "../output/terminal.js";
import { logOrSpool } from "../services/control.js";

interface Options {
  action?: string;
  session?: string;
  agent?: string;
  since?: string;
  until?: string;
  all?: boolean;
  out: string;
  format: keyof typeof exportFormats;
  table?: string;
}

export function register(program: Command): void {
  program
    .command("export")
    .description("write whole actions to a file: a bundle that verifies offline, or a snapshot of the tables")
    .option("--action <id>", "one action")
    .option("--session <id>", "every action of a session")
    .option("--agent <agent>", "every action of an agent; with --action, whose action it is")
    .option("--since <time>", "actions with an entry recorded from this time: ISO, or a duration such as 2h")
    .option("--until <time>", "and before this time")
    .option("--all", "the whole log")
    .requiredOption("--out <file>", "where to write it")
    .addOption(new Option("--format <format>", "what to write").choices(Object.keys(exportFormats)).default("bundle"))
    .option("--table <name>", "with parquet or jsonl: which table (default: events)")
    .action(handler(exportEvidence));
}

async function exportEvidence({ home, options, print }: Invocation<Options>): Promise<void> {
  const { out, format, table } = options;
  if (table !== undefined && format !== "parquet" && format !== "jsonl")
    throw usage("--table goes with --format parquet or jsonl.");
  const evidence = openEvidence(home);
  const question = questionOf(options, evidence);
  const isNamed = question.type === "action" || question.type === "session";
  if (
    evidence.checkpoint.size === 0 ||
    (isNamed && [...selectEntries(evidence, question, evidence.checkpoint.size)].length === 0)
  ) {
    mentionSpool(home);
    throw new LedgerError(
      "not_found",
      `the log holds nothing that is ${describeQuestion(question)}. "ledger actions" lists what it holds.`,
    );
  }

  const write = await exportFormats[format]();
  const entries = await writeWhole(out, (path) => write({ home, evidence, question, path, table }));
  const checkpoint = describeCheckpoint(evidence.checkpoint);
  const spooled = mentionSpool(home);
  await logOrSpool(home, recordEvent("export", { format, question, entries, size: checkpoint.size }));
  const key = evidence.verifier.text;
  print({ out, format, question, entries, checkpoint, key, spooled }, () => [
    plain(`Wrote ${out}: ${describeQuestion(question)}, ${counted(entries, "entry", "entries")}.`),
    ...(format === "bundle" ? [`Its reader needs this key, by a way that they trust: ${key}`] : []),
  ]);
}

function questionOf({ action, session, agent, since, until, all }: Options, evidence: Evidence): Question {
  const isRange = since !== undefined || until !== undefined || (agent !== undefined && action === undefined);
  if ([action !== undefined, session !== undefined, isRange, all].filter(Boolean).length !== 1) {
    throw usage("choose what to export with one of --action, --session, --agent or --since and --until, and --all.");
  }
  if (action !== undefined) return { type: "action", actionId: action, agent };
  if (session !== undefined) return { type: "session", sessionId: resolveSession(evidence, session) };
  if (!isRange) return { type: "all" };
  const [from, to] = [since, until].map((text) =>
    text === undefined ? undefined : isoTime(parseMomentMicros(text, Date.now())),
  );
  if (from && to && from >= to) throw usage("--since is not before --until. Swap them.");
  return { type: "range", agent, since: from, until: to };
}
