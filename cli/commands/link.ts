import { existsSync } from "node:fs";
import type { Command } from "commander";
import { readText } from "../../infra/user-files.js";
import { askIdentity } from "../../ingest/edge/delivery/http.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { plain } from "../output/terminal.js";
import { statusOf } from "../services/control.js";
import { adopt } from "../services/membership.js";

export function register(program: Command): void {
  program
    .command("link")
    .description("send your hooks' events to a ledger that another user runs")
    .requiredOption("--url <url>", "that ledger's bridge")
    .action(handler(link));
}

async function link({ home, options: { url }, print }: Invocation<{ url: string }>): Promise<void> {
  if (existsSync(home.keys))
    throw usage(`${home.root} has a log of its own. Link a new home, with --home or LEDGER_HOME.`);
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw usage("--url is not an address. Write it like http://127.0.0.1:3212.");
  if ((await statusOf(home)).running) throw usage('this home\'s edge is running. Run "ledger down" first.');
  const lease = process.stdin.isTTY ? "" : (await readText("-", 4096)).trim();
  if (!lease)
    throw usage(
      "pipe in a lease with the scope hook:observe. It stays off the command line, where other users could read it.",
    );

  const { agent, origin, key, scopes, digestKey = [] } = await askIdentity({ url, lease });
  const linked = {
    version: 1,
    url,
    lease,
    agent,
    origin,
    key,
    scopes,
    digestKey: Buffer.from(digestKey).toString("base64"),
  } as const;
  await adopt(home, linked);
  print({ url, agent, origin }, () => [
    plain(`Linked to ${url} as ${agent}. Now run "ledger hooks install" in your project.`),
  ]);
}
