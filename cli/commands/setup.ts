import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { blindSpots, installedClients } from "../../adapters/hooks/installed-clients.js";
import type { HookProvider } from "../../adapters/hooks/provider.js";
import { hookProviders } from "../../adapters/hooks/providers.js";
import { userSite } from "../../adapters/hooks/site.js";
import { transcriptFormat } from "../../adapters/hooks/transcript-import.js";
import { loadConfig } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { openEvidence } from "../../ledger/evidence.js";
import { type HookMode, type HookTerms, hookContents, hookModes } from "../../ledger/state/installs.js";
import { readMembership } from "../../ledger/team/membership.js";
import { LedgerError } from "../../proto/errors.js";
import { importPath } from "../importing.js";
import { handler, type Invocation } from "../invocation.js";
import { confirm } from "../output/confirm.js";
import { storyLines } from "../output/story.js";
import { counted, paint, plain, say } from "../output/terminal.js";
import { installHook, keptLines } from "./hooks-install.js";
import { newestSession, readStory } from "./show.js";
import { watchLink } from "./watch.js";

interface Options {
  yes?: boolean;
  mode?: HookMode;
  content?: HookTerms["content"];
  import: boolean;
}

/** What `setup` means to do for one client. */
interface Step {
  readonly client: HookProvider;
  readonly settingsFile: string;
  readonly agent: string;
  readonly mode: HookMode;
  readonly content: HookTerms["content"];
  /** The folder of its past transcripts, if they are to be imported. */
  readonly transcripts: string | undefined;
}

interface Result extends Omit<Step, "client" | "transcripts"> {
  readonly provider: string;
  installed: boolean;
  /** Events, and lines that could not be read. */
  readonly imported: number;
  readonly refused: number;
  readonly error?: string;
}

/** The newest session is a sample here, and "ledger show" gives all of it. */
const sampleLines = { first: 14, last: 16 };

export function register(program: Command): void {
  program
    .command("setup")
    .description("start recording your coding agents, and import past sessions")
    .option("-y, --yes", "do not ask first")
    .addOption(
      new Option(
        "--mode <mode>",
        "observe only records, warn also notes what the policy would stop, and control enforces it (default: as installed, else observe)",
      ).choices(hookModes),
    )
    .addOption(
      new Option(
        "--content <content>",
        "details keeps prompts, commands, files, hosts and cost; redacted also inputs and outputs (default: details)",
      ).choices(hookContents),
    )
    .option("--no-import", "leave past transcripts alone")
    .action(handler(setup));
}

async function setup({ home, options, print }: Invocation<Options>): Promise<number> {
  const steps = installedClients(process.env).map((client) => stepFor(home, client, options));
  const unrecorded = blindSpots(process.env);
  const blindLines = unrecorded.map(
    (title) => `Blind spot: ${title} is installed, and no hook can record it. What it does will not be in the record.`,
  );
  if (steps.length === 0) {
    for (const line of blindLines) say(line);
    const titles = Object.values(hookProviders).map(({ title }) => title);
    const remedy = 'Install one, and run this again. For any other agent, see "ledger wrap --help"';
    throw new LedgerError("not_found", `none of ${new Intl.ListFormat("en-GB").format(titles)} was found. ${remedy}.`);
  }
  for (const line of [...planLines(home, steps), ...blindLines]) say(line);
  if (!options.yes && !(await confirm("Go ahead?"))) {
    say("Nothing was changed.");
    return 1;
  }

  const clients = [];
  for (const step of steps) clients.push(await carryOut(home, step));
  const failures = clients.filter(({ error }) => error).length;
  if (!clients.some(({ installed }) => installed))
    throw new LedgerError("settings_invalid", "no hook was installed. Mend what is named above, and run this again.");
  const link = readMembership(home);
  if (link) {
    print({ clients, blindSpots: unrecorded, newestSessionId: null, watchUrl: null }, () => [
      "",
      `Sessions that you start from now on are sent to ${plain(link.url)}. "ledger status" shows whether it can be reached.`,
    ]);
    return failures > 0 ? 3 : 0;
  }
  const newest = await newestSession(home);
  const story = newest && (await readStory(home, openEvidence(home), newest.id));
  const { notice, url } = await watchLink(home, { withDetails: true });
  print({ clients, blindSpots: unrecorded, newestSessionId: newest?.id ?? null, watchUrl: url }, () => [
    "",
    ...(story ? [...sampleOf(storyLines(story)), ""] : []),
    'Sessions that you start from now on are recorded. "ledger sessions" lists them, and "ledger show" tells one.',
    `Watch them in a browser: ${url}`,
    paint("dim", plain(notice)),
  ]);
  return failures > 0 ? 3 : 0;
}

/** Running it again never weakens a hook unless asked to. */
function stepFor(home: Home, client: HookProvider, options: Options): Step {
  const { settings, metadata } = userSite(home, client, process.cwd());
  const earlier = metadata?.terms;
  const folder = client.transcripts?.folder(process.env);
  // A linked home carries only one agent's hooks, with no content.
  const link = readMembership(home);
  const linked = link?.version === 1 ? link.agent : undefined;
  return {
    client,
    settingsFile: settings.path,
    agent: linked ?? earlier?.agent ?? client.id,
    mode: options.mode ?? earlier?.mode ?? "observe",
    content: options.content ?? (linked ? "none" : earlier?.content === "redacted" ? "redacted" : "details"),
    transcripts: options.import && !linked && folder && existsSync(folder) ? folder : undefined,
  };
}

function planLines(home: Home, steps: readonly Step[]): string[] {
  const { detailsDays, keepDays = detailsDays } = loadConfig(home).vault;
  const link = readMembership(home);
  const contents = new Set(steps.map(({ content }) => content));
  const lifetime = ` Details are erased after ${counted(Math.min(detailsDays, keepDays), "day")}.`;
  return [
    "Setup will:",
    ...steps.flatMap(({ client, settingsFile, mode, transcripts }) => [
      `  add a hook in ${mode} mode to ${settingsFile}, for every ${client.title} session`,
      ...(transcripts ? [`  import the past sessions in ${transcripts}`] : []),
    ]),
    ...[...contents].map((content) => `${keptLines[content]}${content === "none" || link ? "" : lifetime}`),
    `The record is kept ${link ? `at ${link.url}, whose operators can read it` : `in ${home.root}`}. "ledger uninstall" takes the hooks out again.`,
  ];
}

/** One client's broken settings file must not keep the others from being recorded. */
async function carryOut(home: Home, { client, transcripts, ...step }: Step): Promise<Result> {
  const { agent, mode, content } = step;
  const result: Result = { provider: client.id, ...step, installed: false, imported: 0, refused: 0 };
  try {
    const options = { provider: client.id, user: true, mode, content };
    await installHook({ home, json: true, args: [], options, print() {} });
    result.installed = true;
    say(`${client.title}: the hook is installed, and its self-test passed.`);
    if (client.needsAttention) say(`  ${client.advice}`);
    if (mode === "control") for (const bypass of client.bypasses) say(`  Not covered: ${bypass}`);
    if (!transcripts || !client.transcripts) return result;
    const job = {
      format: transcriptFormat(client.transcripts),
      path: transcripts,
      agent,
      keepsDetails: content !== "none",
    };
    const { imported, refused, errors } = await importPath(home, job);
    const [first] = errors;
    const skipped = first
      ? ` Skipped ${counted(refused, "line")} that could not be read, the first at ${first.where}.`
      : "";
    say(`${client.title}: imported ${counted(imported, "event")} from past sessions.${skipped}`);
    return { ...result, imported, refused };
  } catch (error) {
    const { code, message } = LedgerError.of(error);
    if (code === "start_failed" || code === "usage") throw error;
    say(`${client.title}: ${code}: ${message}`);
    return { ...result, error: code };
  }
}

function sampleOf(lines: readonly string[]): string[] {
  const { first, last } = sampleLines;
  if (lines.length <= first + last + 4) return [...lines];
  const cut = `          (${lines.length - first - last} more lines, which "ledger show" gives)`;
  return [...lines.slice(0, first), paint("dim", cut), ...lines.slice(-last)];
}
