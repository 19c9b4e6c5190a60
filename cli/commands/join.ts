import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { basename, join as joinPath } from "node:path";
import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { carryOver, installedHooks } from "../../adapters/hooks/carry-over.js";
import { readLoggedHooks } from "../../adapters/hooks/logged.js";
import { replaceFileSync, syncFolderSync } from "../../infra/files.js";
import { createHome, type Home } from "../../infra/home.js";
import { readText } from "../../infra/user-files.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { policyPath } from "../../ingest/edge/gate/policy-file.js";
import { askToJoin, ciOf, forgetAttempt } from "../../ingest/edge/remote/joining.js";
import { firstNode, nodeOf } from "../../ledger/cluster/leadership.js";
import { type InvitationText, parseInvitation } from "../../ledger/team/invitation.js";
import { readMembership } from "../../ledger/team/membership.js";
import { messageOf } from "../../proto/errors.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { counted, plain, say } from "../output/terminal.js";
import { acceptRole, canAskPassphrase, makeRoleKey } from "../role-key.js";
import { ensureUp, flushEdge, startDetached, stopServices } from "../services/control.js";
import { adopt } from "../services/membership.js";
import { installerFor } from "./hook-installer.js";

export function register(program: Command): void {
  program
    .command("join")
    .description("make this machine report to a team's server")
    .option(
      "--name <machine>",
      "what the team calls this machine (default: its host name, or a CI job's repository and run)",
    )
    .action(handler(join));
}

async function join({ home, options, print }: Invocation<{ name?: string }>): Promise<void> {
  const invitation = await readInvitation();
  if (existsSync(home.team) || nodeOf(home) !== firstNode)
    throw usage(`${home.root} is a team's server. Join from another home, with --home or LEDGER_HOME.`);
  const ci = ciOf(process.env);
  const name = options.name?.trim() ?? (ci ? `${ci.repository} run ${ci.run}`.slice(0, 256) : hostname());
  if (name === "" || name.length > 256) throw usage("a machine's name has 1 to 256 characters. Give another --name.");
  // Asked for first, so that a mistyped passphrase does not spend the invitation.
  const roleKey = invitation.role && canAskPassphrase() ? await makeRoleKey() : undefined;
  createHome(home);
  const before = readMembership(home);
  // A credential is shown only to the server that it is for.
  const formerToken =
    before?.version === 2 && before.key.split("+")[0] === invitation.key.split("+")[0] ? before.lease : undefined;
  const joined = await askToJoin(home, invitation, { name, ci, formerToken });

  const hadLedger = before !== undefined || existsSync(home.keys);
  // What waits in the spool was made with the former keys and leases, so the former ledger or edge takes it first.
  if (hadLedger && new Spool(home.spool).names().length > 0)
    await ensureUp(home).catch((error: unknown) => say(`The spool could not be emptied first: ${messageOf(error)}`));
  const hooks = installedHooks(home);
  await stopServices(home);
  let formerHome: string | undefined;
  await adopt(home, joined, () => {
    if (existsSync(home.keys)) formerHome = setLogAside(home);
  });
  forgetAttempt(home);
  await startDetached(home);
  for (const hook of hooks) await carryOver(home, hook, readLoggedHooks(home), installerFor(home));
  await flushEdge(home, 10_000);

  const enrolled =
    roleKey &&
    (await acceptRole(home, joined, invitation, roleKey).catch((error: unknown) =>
      say(`The role was not taken: ${messageOf(error)}`),
    ));
  const role = enrolled?.role ?? null;

  const { url, machine, person, key } = joined;
  print({ url, machine, personId: person, name, key, role, hooks: hooks.length, formerHome: formerHome ?? null }, () =>
    [
      `Joined ${url} as ${name} (${machine}).`,
      ...(role ? [`Your role key has the role ${role}. The machine itself only records.`] : []),
      ...(invitation.role && !role
        ? [
            `The invitation also grants the role ${invitation.role}. To take it, give it to "ledger roles accept" at a terminal.`,
          ]
        : []),
      ...(formerHome
        ? [`This home's own log is now in ${formerHome}. Give that to --home to verify, query or export it.`]
        : []),
      hooks.length > 0
        ? `Its ${counted(hooks.length, "installed hook")} will report to the team from now on.`
        : 'Next, run "ledger setup" or "ledger hooks install" to record your agents.',
    ].map(plain),
  );
}

/** It stays off the command line, where other users could read it. */
export async function readInvitation(): Promise<InvitationText> {
  if (!process.stdin.isTTY) return parseInvitation(await readText("-", 8192));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return parseInvitation(await terminal.question("Paste the invitation: ").finally(() => terminal.close()));
}

/** Moves the home's own log, with its keys and its vault, into a home of its own. */
function setLogAside(home: Home): string {
  const former = joinPath(home.root, "former", new Date().toISOString().replaceAll(":", "-"));
  mkdirSync(former, { recursive: true, mode: 0o700 });
  replaceFileSync(joinPath(former, "format"), "evidence-ledger home 1\n");
  for (const derived of [home.nats, home.database, `${home.database}.wal`])
    rmSync(derived, { recursive: true, force: true });
  // The keys go last: if this is interrupted, they still refuse to sign a shorter log.
  for (const path of [
    home.index,
    home.archive,
    home.vault,
    policyPath(home),
    home.copyMarker,
    home.journal,
    home.log,
    home.keys,
  ])
    if (existsSync(path)) renameSync(path, joinPath(former, basename(path)));
  for (const folder of [former, home.root]) syncFolderSync(folder);
  return former;
}
