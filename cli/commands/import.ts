import { statSync } from "node:fs";
import { type Command, Option } from "commander";
import type { transcriptDialects } from "../../adapters/hooks/transcripts.js";
import type { ImportFormat } from "../../ingest/import/format.js";
import { LedgerError } from "../../proto/errors.js";
import { parseAgent } from "../../proto/ids.js";
import { importPath } from "../importing.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { counted, say } from "../output/terminal.js";
import { ensureUp } from "../services/control.js";

const formats = {
  aep: async () => (await import("../../ingest/import/aep.js")).aepFormat,
  "claude-transcript": () => transcriptsOf("claude-code"),
  "codex-transcript": () => transcriptsOf("codex"),
  "gemini-transcript": () => transcriptsOf("gemini-cli"),
  "openai-evals": async () => (await import("../../adapters/evals/format.js")).evalsFormat,
  otlp: async () => (await import("../../adapters/otlp/format.js")).otlpFormat,
} satisfies Record<string, () => Promise<ImportFormat>>;

async function transcriptsOf(client: keyof typeof transcriptDialects): Promise<ImportFormat> {
  return (await import("../../adapters/hooks/transcript-import.js")).transcriptFormat(client);
}

const shownErrors = 20;

interface Options {
  format: keyof typeof formats;
  agent: string;
  content?: "none" | "details";
}

export function register(program: Command): void {
  program
    .command("import")
    .description("load past events from a file, with the trust `imported` (exit 3 if only some could be read)")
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
  const [format] = await Promise.all([formats[options.format](), ensureUp(home)]);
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
