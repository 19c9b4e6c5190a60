import type { Command } from "commander";
import { loadVerifier } from "../../ledger/keys/keyring.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { issueLease, type Scope } from "../../ledger/state/leases.js";
import { LedgerError } from "../../proto/errors.js";
import { describeSpan, parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation } from "../invocation.js";
import { say } from "../output/terminal.js";
import { ensureUp, logRecord } from "../services/control.js";

interface Options {
  ttl?: string;
  withContent?: boolean;
}

export function register(program: Command): void {
  program
    .command("watch")
    .description("print a link that signs in to Watch, the live view in a browser")
    .option("--ttl <duration>", "how long the link lasts (default: 8h, or 1h with content)")
    .option("--with-content", "let it read the vault too, while that is unlocked")
    .action(handler(watch));
}

/** It opens no browser itself, since every user of the machine could read the link on that command line. */
async function watch({ home, json, options: { ttl, withContent }, print }: Invocation<Options>): Promise<void> {
  const millis = parseDurationMillis(ttl ?? (withContent ? "1h" : "8h"));
  refuseLinked(home);
  const { bridge } = (await ensureUp(home)).urls;
  if (!bridge)
    throw new LedgerError("ledger_unavailable", 'the ledger runs without ingest. Run "ledger down", then this again.');
  const scopes: Scope[] = withContent ? ["evidence:read", "vault:read"] : ["evidence:read"];
  const now = Date.now();
  const { token, lease, event } = issueLease({ agent: "watch", scopes, expiresAt: now + millis }, now);
  await logRecord(home, event);

  // A browser sends no fragment to any server. The key rides in it too, so the page need not take the bridge's word.
  const url = `${bridge}/#${new URLSearchParams({ lease: token, key: loadVerifier(home).text })}`;
  print({ url, leaseId: lease.id, scopes, expiresAt: new Date(lease.expiresAt).toISOString() }, () => [url]);
  const reach = withContent ? "the log and the vault" : "the log";
  if (!json)
    say(
      `Whoever has this link can read ${reach} for ${describeSpan(millis)}. To end it: ledger lease revoke ${lease.id}`,
    );
}
