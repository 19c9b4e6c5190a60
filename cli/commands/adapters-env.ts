import { type Command, Option } from "commander";
import { choose } from "../../adapters/runtimes/choice.js";
import { routedLease } from "../../adapters/runtimes/run-lease.js";
import { routingVariables, vendorsOf } from "../../adapters/runtimes/variables.js";
import { hasConfiguredKey, loadConfig } from "../../infra/config.js";
import { shellWord } from "../../ingest/edge/shell/quoting.js";
import { firstCaptureNotice } from "../../ledger/vault/writer.js";
import { parseAgent } from "../../proto/ids.js";
import { parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation } from "../invocation.js";
import { say } from "../output/terminal.js";
import { keepRecord } from "../services/control.js";
import { gatewayUrls } from "./adapters-run.js";

/** Values are quoted only where they must be, since some readers of env files keep the quotes. */
const formats = {
  shell: (name: string, value?: string) => (value ? `export ${name}=${shellWord(value)}` : `unset ${name}`),
  dotenv: (name: string, value?: string) => `${name}=${value ? shellWord(value) : ""}`,
};

interface Options {
  agent?: string;
  adapter?: string;
  ttl: string;
  format: keyof typeof formats;
}

export function registerEnv(adapters: Command): void {
  adapters
    .command("env")
    .description("print variables that send an agent's model calls to the gateway")
    .option("--agent <agent>", 'whose calls they are (default: the project\'s hook agent, else "default")', parseAgent)
    .option("--adapter <adapter>", "the adapter to use (default: the one chosen for the agent, else generic-cli)")
    .option("--ttl <duration>", "how long the lease lasts", "365d")
    .addOption(
      new Option("--format <format>", "for eval, or for a file").choices(Object.keys(formats)).default("shell"),
    )
    .action(handler(printVariables));
}

async function printVariables({ home, options, print }: Invocation<Options>): Promise<void> {
  const choice = await choose(home, options);
  const { token, lease, event } = routedLease(choice, parseDurationMillis(options.ttl));
  const config = loadConfig(home);
  const urls = await gatewayUrls(home);
  await keepRecord(home, event);

  const { ownLogin } = choice.adapter;
  const keyed = vendorsOf(choice.routes)
    .filter(([, { name }]) => !ownLogin || hasConfiguredKey(config.gateway, name))
    .map(([route]) => route);
  // An address turns up in logs, so a long lease goes there only where it has no other place.
  const gateway = keyed.length < choice.routes.length ? `${urls.gateway}/${token}` : urls.gateway;
  const routing = routingVariables({ ...choice, gateway, lease: token, keyed, interactive: false }, process.env);
  const variables = { ...routing, LEDGER_URL: urls.bridge, LEDGER_LEASE: token };
  const expiresAt = new Date(lease.expiresAt).toISOString();
  print({ agent: choice.agent, adapter: choice.adapter.id, leaseId: lease.id, expiresAt, variables }, () =>
    Object.entries(variables).map(([name, value]) => formats[options.format](name, value)),
  );
  const notices = [
    `The lease lasts until ${expiresAt}; "ledger lease revoke ${lease.id}" ends it sooner.`,
    'Its calls use the vendor keys in config.yaml, or in the environment of "ledger up", which must stay up.',
    config.ports.gateway === 0 && "The gateway's port is 0, so this address changes at the next start.",
    firstCaptureNotice(home, config.vault),
  ];
  for (const notice of notices) if (notice) say(notice);
}
