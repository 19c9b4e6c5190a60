import { statSync } from "node:fs";
import { SingleBar } from "cli-progress";
import { type Command, Option } from "commander";
import { localTransport } from "../../ingest/edge/delivery/transport.js";
import type { ImportFormat } from "../../ingest/import/format.js";
import { runImport } from "../../ingest/import/run.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { LedgerError } from "../../proto/errors.js";
import { parseAgent } from "../../proto/ids.js";
import { handler, type Invocation } from "../invocation.js";
import { counted, say } from "../output/terminal.js";
import { ensureUp } from "../services/control.js";

const formats = {
  aep: async () => (await import("../../ingest/import/aep.js")).aepFormat,
  "claude-transcript": async () =>
    (await import("../../adapters/hooks/claude-code/transcript.js")).claudeTranscriptFormat,
  "openai-evals": async () => (await import("../../adapters/evals/format.js")).evalsFormat,
  otlp: async () => (await import("../../adapters/otlp/format.js")).otlpFormat,
} satisfies Record<string, () => Promise<ImportFormat>>;

const shownErrors = 20;

interface Options {
  format: keyof typeof formats;
  agent: string;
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
    .action(handler(importFile));
}

async function importFile({ home, options, args: [path = ""], print }: Invocation<Options>): Promise<number> {
  const { agent } = options;
  const file = path === "-" ? undefined : statSync(path, { throwIfNoEntry: false });
  if (path !== "-" && !file) throw new LedgerError("file_unreadable", `there is no file ${path}. Check the path.`);
  const [format] = await Promise.all([formats[options.format](), ensureUp(home)]);
  const keyring = loadKeyring(home);

  // It draws only on a terminal.
  const bar = new SingleBar({
    format: "Importing {bar} {percentage}%  {eta_formatted} left",
    stream: process.stderr,
    clearOnComplete: true,
  });
  if (file?.isFile()) bar.start(file.size, 0);
  const items = format.read(path, {
    home,
    agent,
    origin: keyring.origin,
    digestKey: keyring.digestKey(agent),
    onProgress: (bytes) => bar.update(bytes),
  });
  const summary = await runImport(items, agent, localTransport(home)).finally(() => bar.stop());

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
