import { once } from "node:events";
import type { Command } from "commander";
import { repeat } from "../../infra/wait.js";
import { timelineEntry } from "../../ledger/verify/report.js";
import { Feed } from "../../projectors/feed.js";
import type { Entry } from "../../proto/entry.js";
import { subjects } from "../../proto/subjects.js";
import { handler, type Invocation, usage, wholeNumber } from "../invocation.js";
import { plain, safeJson, say } from "../output/terminal.js";
import { brokerOf } from "../services/connect.js";
import { statusOf } from "../services/control.js";

interface Options {
  from?: number;
  limit?: number;
}

export function register(program: Command): void {
  program
    .command("tail")
    .description("print each new entry as it is logged")
    .argument("[subject]", `such as "evidence.events.my-agent.tool.>", or "${subjects.checkpoints}"`)
    .option("--from <index>", "start at this entry, however old", wholeNumber)
    .option("--limit <count>", "stop after this many", wholeNumber)
    .action(handler(tail));
}

/** It follows the signed log rather than the subjects, so every line is proved and no entry is too old. */
async function tail({ home, json, options, args: [pattern = subjects.allEvents] }: Invocation<Options>): Promise<void> {
  const matches = subjectMatcher(pattern);
  const { urls } = await statusOf(home);
  const feed = new Feed(home);
  let next = options.from ?? feed.current().checkpoint.size;
  let left = options.limit ?? Number.POSITIVE_INFINITY;

  async function emit(line: string): Promise<void> {
    left -= 1;
    if (!process.stdout.write(`${line}\n`)) await once(process.stdout, "drain");
  }
  async function printNew(): Promise<void> {
    const { log, checkpoint } = feed.current();
    if (pattern === subjects.checkpoints && next < checkpoint.size) {
      next = checkpoint.size;
      await emit(json ? safeJson({ size: checkpoint.size, checkpoint: checkpoint.note }) : checkpoint.note);
    }
    for (; next < checkpoint.size && left > 0; next += 1) {
      const entry = log.entry(next);
      if (matches(subjectOf(entry)))
        await emit(json ? safeJson({ subject: subjectOf(entry), ...timelineEntry(entry) }) : lineOf(entry));
    }
    feed.forgetStored();
  }

  await printNew();
  if (!urls.nats) return say('The ledger is down, so nothing more will come. "ledger up" starts it.');
  const connection = await brokerOf(home, urls.nats)("core");
  const stops = [await feed.listen(connection)];
  await new Promise<void>((resolve, reject) =>
    stops.push(repeat(50, () => (left > 0 ? printNew() : resolve()), reject)),
  ).finally(async () => {
    await Promise.all(stops.map((stop) => stop()));
    await connection.close();
  });
}

function subjectOf({ agent, event }: Entry): string {
  return subjects.event(agent, event.kind, event.phase);
}

function lineOf(entry: Entry): string {
  const { index, time, event } = timelineEntry(entry);
  return [`#${index}`, time, subjectOf(entry), event.actionId, event.name && plain(event.name)]
    .filter(Boolean)
    .join("  ");
}

/** NATS's wildcards: "*" is one token, and a last ">" is the rest. */
function subjectMatcher(pattern: string): (subject: string) => boolean {
  const wanted = pattern.split(".");
  const matches = (subject: string): boolean => {
    const tokens = subject.split(".");
    const fits = wanted.at(-1) === ">" ? tokens.length >= wanted.length : tokens.length === wanted.length;
    return fits && wanted.every((token, place) => token === ">" || token === "*" || token === tokens[place]);
  };
  const sample = ["evidence", "events", ...[2, 3, 4].map((place) => wanted[place] || "x")].join(".");
  if (pattern === subjects.checkpoints || matches(sample)) return matches;
  throw usage(
    `no entry can match ${pattern}. Subjects are evidence.events.<agent>.<kind>.<phase>, with "*" and ">" as wildcards.`,
  );
}
