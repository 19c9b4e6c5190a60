import { statSync } from "node:fs";
import { type Command, Option } from "commander";
import { hookProviders } from "../../adapters/hooks/providers.js";
import type { ImportFormat } from "../../ingest/import/format.js";
import { LedgerError } from "../../proto/errors.js";
import { parseAgent } from "../../proto/ids.js";
import { importPath } from "../importing.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { counted, say } from "../output/terminal.js";
import { ensureUp } from "../services/control.js";

const transcriptFormats = Object.values(hookProviders)
  .flatMap(({ transcripts }) => transcripts ?? [])
  .map((dialect): [string, () => Promise<ImportFormat>] => [
    dialect.format,
    async () => (await import("../../adapters/hooks/transcript-import.js")).transcriptFormat(dialect),
  ]);

const formats: Record<string, () => Promise<ImportFormat>> = {
  aep: async () => (await import("../../ingest/import/aep.js")).aepFormat,
  ...Object.fromEntries(transcriptFormats.sort(([left], [right]) => left.localeCompare(right))),
  "openai-evals": async () => (await import("../../adapters/evals/format.js")).evalsFormat,
  otlp: async () => (await import("../../adapters/otlp/format.js")).otlpFormat,
};

const shownErrors = 20;

interface Options {
  format: string;
  agent: string;
  content?: "none" | "details";
}

export function register(program: Command): void {
  program
    .command("import")
    .description("load past events or transcripts from a file")
    .argument("<file>", 'plain or gzip; "-" is standard input')
    .addOption(
      new Option("--format <format>", "what the file holds").choices(Object.keys(formats)).makeOptionMandatory(),
    )
    .requiredOption("--agent <agent>", "whose events they are", parseAgent)
    .addOption(
      new Option(
        "--content <content>",
        "details keeps a transcript's prompts, commands, files, hosts and cost (default: none)",
      ).choices(["none", "details"]),
    )
    .action(handler(importFile));
}

async function importFile({ home, options, args: [path = ""], print }: Invocation<Options>): Promise<number> {
  const { agent } = options;
  const file = path === "-" ? undefined : statSync(path, { throwIfNoEntry: false });
  if (path !== "-" && !file) throw new LedgerError("file_unreadable", `there is no file ${path}. Check the path.`);
  if (options.content === "details" && !options.format.endsWith("-transcript"))
    throw usage("only a transcript has details. Leave out --content.");
  const load = formats[options.format];
  if (!load) throw usage(`there is no format ${options.format}. See "ledger import --help".`);
  const [format] = await Promise.all([load(), ensureUp(home)]);
  const summary = await importPath(home, { format, path, agent, keepsDetails: options.content === "details" });

  const { imported, repeats, refused, errors } = summary;
  for (const { where, code, message } of errors.slice(0, shownErrors)) say(`${path} ${where}: ${code}: ${message}`);
  if (refused > shownErrors) say(`${refused - shownErrors} more were refused.`);
  if (imported + repeats === 0) {
    // A conflict shows that the format is right.
    const message = errors.some(({ code }) => code === "event_conflict")
      ? `nothing in ${path} was imported: the log holds its ids with other contents. Give it new ids, or another --agent.`
      : `${path} holds nothing in the format ${options.format}. Check the file and --format.`;
    throw new LedgerError("file_unreadable", message);
  }
  print(summary, () => [`Imported ${counted(imported, "event")}; ${repeats} already in the log, ${refused} refused.`]);
  return refused > 0 ? 3 : 0;
}
