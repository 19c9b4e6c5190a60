import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { loadVerifier } from "../../ledger/keys/keyring.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { issueLease, type Scope } from "../../ledger/state/leases.js";
import { LedgerError } from "../../proto/errors.js";
import { parseAgent } from "../../proto/ids.js";
import { describeSpan, parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { say } from "../output/terminal.js";
import { ensureUp, logRecord } from "../services/control.js";

interface Options {
  ttl?: string;
  reader?: string;
  withDetails?: boolean;
  withContent?: boolean;
  signIn?: boolean;
}

interface Link {
  readonly url: string;
  readonly leaseId: string;
  readonly scopes: readonly Scope[];
  readonly expiresAt: string;
  readonly notice: string;
}

export function register(program: Command): void {
  program
    .command("watch")
    .description("print a link to Watch, the live view in a browser")
    .option("--ttl <duration>", "how long the link lasts (default: 8h, or 1h with content)")
    .option("--with-details", "let it read prompts, commands, files and hosts, while the vault is unlocked")
    .option("--with-content", "let it read those, and all else in the vault")
    .option("--reader <name>", "whom the link is for, as the log of reads will name them (default: watch)", parseAgent)
    .option(
      "--sign-in",
      "make it your own sign-in, with your role key, so that it can approve (always so on a joined machine)",
    )
    .action(handler(watch));
}

/** It opens no browser itself, since every user of the machine could read the link on that command line. */
async function watch({ home, json, options, print }: Invocation<Options>): Promise<void> {
  const isPersonal = options.signIn || existsSync(home.link);
  if (isPersonal && (options.withDetails || options.withContent || options.reader))
    throw usage("a sign-in shows what your roles allow. Leave out --with-details, --with-content and --reader.");
  const { notice, ...link } = await (isPersonal
    ? (await import("./watch-personal.js")).personalLink(home, options.ttl)
    : watchLink(home, options));
  print(link, () => [link.url]);
  if (!json) say(notice);
}

/** Issues a link. `notice` says what its holder can do. */
export async function watchLink(
  home: Home,
  { ttl, reader = "watch", withDetails, withContent }: Options,
): Promise<Link> {
  const millis = parseDurationMillis(ttl ?? (withContent ? "1h" : "8h"));
  refuseLinked(home);
  const { bridge } = (await ensureUp(home)).urls;
  if (!bridge)
    throw new LedgerError("ledger_unavailable", 'the ledger runs without ingest. Run "ledger down", then this again.');
  const scopes: Scope[] = ["evidence:read"];
  if (withDetails || withContent) scopes.push("details:read");
  if (withContent) scopes.push("vault:read");
  const now = Date.now();
  const { token, lease, event } = issueLease({ agent: reader, scopes, expiresAt: now + millis }, now);
  await logRecord(home, event);

  // A browser sends no fragment to any server. The key rides in it too, so the page need not take the bridge's word.
  const url = `${bridge}/#${new URLSearchParams({ lease: token, key: loadVerifier(home).text })}`;
  const reach = withContent ? "the log and the vault" : withDetails ? "the log and its details" : "the log";
  const more = withDetails || withContent ? "" : "\nIt shows no prompts, commands or files. --with-details adds those.";
  const notice = `Whoever has this link can read ${reach} for ${describeSpan(millis)}. To end it: ledger lease revoke ${lease.id}${more}`;
  return { url, leaseId: lease.id, scopes, expiresAt: new Date(lease.expiresAt).toISOString(), notice };
}
