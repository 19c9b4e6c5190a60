import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { stateText } from "../../ledger/readable/marks.js";
import type { FleetMachine } from "../../ledger/team/fleet.js";
import { askHeard, readFleet } from "../../ledger/team/read-fleet.js";
import { passphraseVariable } from "../../ledger/vault/key.js";
import { describeSpan } from "../../proto/time.js";
import { handler, type Invocation } from "../invocation.js";
import { serversFleet } from "../joined/fleet.js";
import { tableLines } from "../output/rows.js";
import { plain, say } from "../output/terminal.js";
import { reading } from "../signed-in.js";

type Listed = FleetMachine | Awaited<ReturnType<typeof serversFleet>>[number];

export function register(program: Command): void {
  program
    .command("fleet")
    .description("list the team's machines, and say which need attention")
    .option("--all", "also list the CI jobs that have ended")
    .action(handler(fleet));
}

async function fleet({ home, options, print }: Invocation<{ all?: boolean }>): Promise<void> {
  const server = reading(home)?.server;
  const machines: readonly Listed[] = await (server ? serversFleet(server, options.all) : ownFleet(home, options.all));
  print({ machines }, () => {
    if (machines.length === 0)
      return [
        'No machine has joined. On the server, run "ledger invite --person EMAIL" for each, once "ledger team init --url URL" has opened it.',
      ];
    const columns = ["person", "machine", "state", "last seen", "version", "policy", "hooks", "unsent", "id"];
    const problems = machines.flatMap(({ id, name, problems }) =>
      problems.map(({ detail, remedy }) => plain(`${name ?? id}: ${detail}. ${remedy}`)),
    );
    return [...tableLines({ columns, rows: machines.map(rowOf) }), ...(problems.length > 0 ? ["", ...problems] : [])];
  });
}

async function ownFleet(home: Home, all: boolean | undefined): Promise<FleetMachine[]> {
  const heard = await askHeard(home);
  const { machines } = await readFleet(home, { heard, passphrase: process.env[passphraseVariable], all });
  if (!heard) say('The ledger is not running, so this is how the machines stood when it stopped. Run "ledger up".');
  return machines;
}

function rowOf(machine: Listed): string[] {
  const { id, person, personId, name, state, lastSeenAt, version, policyDigest, policyCurrent, hooks, unsent } =
    machine;
  const hookWords = hooks.map(
    (hook) => `${hook.provider} ${hook.mode}${hook.state === "observed" ? "" : ` (${stateText(hook.state)})`}`,
  );
  return [
    person ?? personId,
    name ?? "",
    state,
    `${describeSpan(Math.max(0, Date.now() - Date.parse(lastSeenAt)))} ago`,
    version ?? "",
    policyDigest === null ? "none" : policyCurrent ? "current" : "outdated",
    [...new Set(hookWords)].join(", ") || "none",
    String(unsent),
    id,
  ];
}
