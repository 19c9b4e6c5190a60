import { type Command, Option } from "commander";
import type { Home } from "../../infra/home.js";
import { isLoopback } from "../../ingest/edge/gate/outgoing.js";
import { type Severity, severities } from "../../ledger/alerts/alert.js";
import { openEvidence } from "../../ledger/evidence.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { recordEvent } from "../../ledger/state/record.js";
import {
  addDestination,
  type Destination,
  describeDestinations,
  destinationIds,
  destinationRecord,
  destinationTypes,
  readDestination,
  removeDestination,
  type Topic,
  topics,
} from "../../projectors/alerts/notify/destinations.js";
import { LedgerError } from "../../proto/errors.js";
import { newId } from "../../proto/ids.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { tableLines } from "../output/rows.js";
import { plain, say } from "../output/terminal.js";
import { ensureUp, logRecord } from "../services/control.js";

interface AddOptions extends Pick<Destination, "type" | "url"> {
  minSeverity: Severity;
  only?: Topic;
  withDetails?: boolean;
}

export function register(program: Command): void {
  const notify = program.command("notify").description("send alerts and approval requests to Slack or a webhook");
  notify
    .command("add")
    .description("add a place to send notifications to")
    .addOption(new Option("--type <type>", "what receives them").choices(destinationTypes).makeOptionMandatory())
    .requiredOption("--url <url>", "where to send them; for Slack, an incoming webhook's URL")
    .addOption(new Option("--min-severity <severity>", "leave out milder alerts").choices(severities).default("low"))
    .addOption(new Option("--only <topic>", "send only one of the two").choices(topics))
    .option("--with-details", "include the person, the folder and the redacted commands")
    .action(handler(add));
  notify.command("list").description("list the destinations, and say which are failing").action(handler(list));
  notify
    .command("remove")
    .description("stop sending to a destination")
    .argument("<id>", "the destination's id")
    .action(handler(remove));
  notify
    .command("test")
    .description("send a test message now")
    .argument("[id]", "a destination's id (default: all of them)")
    .action(handler(test));
}

async function add({ home, options, print }: Invocation<AddOptions>): Promise<void> {
  refuseLinked(home);
  const { type, minSeverity, only, withDetails = false } = options;
  const url = parseUrl(options.url);
  await ensureUp(home);
  const { origin, size } = openEvidence(home).checkpoint;
  const terms = { type, minSeverity, topics: only ? [only] : [...topics], withDetails };
  const { id, secret } = addDestination(home, { ...terms, url: url.href, origin, fromIndex: size });
  await logRecord(home, recordEvent(destinationRecord, { change: "added", id, ...terms })).catch((error: unknown) => {
    removeDestination(home, id);
    throw error;
  });
  if (url.protocol === "http:" && !isLoopback(url.hostname))
    say("Warning: this URL is not HTTPS, so anyone on the way can read the messages.");
  const isSigned = type === "webhook";
  print({ id, ...terms, host: url.host, secret: isSigned ? secret : undefined }, () => [
    plain(`Added ${id}, which sends to ${url.host}. Try it with "ledger notify test ${id}".`),
    ...(isSigned ? [`Its messages are signed with this secret, which is not shown again: ${secret}`] : []),
  ]);
}

/** An error never quotes the URL, since that may be a secret. */
function parseUrl(text: string): URL {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (!url || !["https:", "http:"].includes(url.protocol) || url.href.length > 2048)
    throw usage(
      "--url is not an HTTP or HTTPS address of at most 2,048 characters. Write it like https://example.com/hook.",
    );
  if (url.username || url.password)
    throw usage("--url holds a user or a password. Put a token in its path or query instead, or check the signature.");
  return url;
}

function list({ home, print }: Invocation<unknown>): void {
  refuseLinked(home);
  const destinations = describeDestinations(home).map((view) => ({
    ...view,
    host: view.topics.length > 0 ? new URL(readDestination(home, view.id).url).host : null,
  }));
  const rows = destinations.map(({ id, type, host, minSeverity, topics, withDetails, problem, deliveredAt }) => [
    id,
    type,
    host,
    [
      ...topics.map((topic) => (topic === "alerts" ? `alerts from ${minSeverity}` : topic)),
      ...(withDetails ? ["details"] : []),
    ].join(", "),
    problem ? `failing: ${problem}` : deliveredAt ? `last delivered ${deliveredAt.slice(0, 19)}Z` : "nothing sent yet",
  ]);
  print({ destinations }, () =>
    rows.length > 0
      ? tableLines({ columns: ["destination", "type", "host", "sends", "state"], rows })
      : ['No destinations. "ledger notify add" adds one.'],
  );
}

async function remove({ home, args: [given = ""], print }: Invocation<unknown>): Promise<void> {
  const id = knownId(home, given);
  await ensureUp(home);
  removeDestination(home, id);
  await logRecord(home, recordEvent(destinationRecord, { change: "removed", id }));
  print({ id, removed: true }, () => [`Removed ${id}.`]);
}

async function test({ home, args: [given], print }: Invocation<unknown>): Promise<number> {
  refuseLinked(home);
  const ids = given === undefined ? destinationIds(home) : [knownId(home, given)];
  if (ids.length === 0) throw new LedgerError("not_found", 'there is no destination. Run "ledger notify add" first.');
  const { send } = await import("../../projectors/alerts/notify/send.js");
  const results = await Promise.all(
    ids.map(async (id) => {
      const notice = { type: "test", id: newId("msg"), timestamp: new Date().toISOString() } as const;
      const failure = await send(notice, readDestination(home, id));
      return { id, delivered: !failure, problem: failure?.problem ?? null };
    }),
  );
  print({ results }, () =>
    results.map(({ id, problem }) =>
      problem
        ? `${id} did not take the message: ${problem}. Check its URL, and that it runs.`
        : `${id} took the message.`,
    ),
  );
  return results.every(({ delivered }) => delivered) ? 0 : 1;
}

function knownId(home: Home, id: string): string {
  refuseLinked(home);
  if (destinationIds(home).includes(id)) return id;
  throw new LedgerError("not_found", `no destination has the id ${id}. "ledger notify list" lists them.`);
}
