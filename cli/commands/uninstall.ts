import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { findInstalls } from "../../adapters/hooks/everywhere.js";
import { hookProviders } from "../../adapters/hooks/providers.js";
import { retireFiles } from "../../adapters/hooks/remove.js";
import type { Home } from "../../infra/home.js";
import { hooksFolder } from "../../ingest/edge/hooks/files.js";
import { LedgerError } from "../../proto/errors.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { confirm } from "../output/confirm.js";
import { counted, plain, say } from "../output/terminal.js";
import { removeSite, retire } from "./hooks-install.js";
import { removeService } from "./service.js";
import { down } from "./status.js";

interface Options {
  yes?: boolean;
  deleteEvidence?: boolean;
}

export function register(program: Command): void {
  program
    .command("uninstall")
    .description("remove every hook and stop the ledger")
    .option("-y, --yes", "do not ask first")
    .option("--delete-evidence", "also delete the home, with its log, its vault and its keys")
    .action(handler(uninstall));
}

async function uninstall(invocation: Invocation<Options>): Promise<number> {
  const { home, options, print } = invocation;
  const deletes = options.deleteEvidence === true && existsSync(home.root);
  if (deletes && !existsSync(home.format))
    throw usage(`${home.root} is not a ledger's home, so it is not deleted. Check --home and LEDGER_HOME.`);
  const { sites, lost } = findInstalls(home, process.cwd());
  say("Uninstall will:");
  for (const { provider, settings } of sites) say(`  remove the ${provider.title} hook from ${settings.path}`);
  if (lost.length > 0)
    say(`  switch off ${counted(lost.length, "hook")} whose settings file cannot be found from here`);
  say("  stop the ledger's services, and no longer start them at login");
  say(deletes ? `  delete ${home.root} and all the evidence in it, for good` : `  keep the evidence in ${home.root}`);
  if (!options.yes && !(await confirm("Go ahead?"))) {
    say("Nothing was changed.");
    return 1;
  }

  const [removed, problems]: [string[], string[]] = [[], []];
  for (const site of sites) {
    try {
      await removeSite(home, site);
      removed.push(site.settings.path);
    } catch (error) {
      problems.push(LedgerError.of(error).message);
    }
  }
  for (const { id, provider, project = "another folder", mode } of lost) {
    await retire(home, id, () => retireFiles(home, id));
    const { title, projectSettings } = hookProviders[provider];
    const left = `The ${title} hook for ${project} is switched off, but its lines are still in ${projectSettings} there. Run "ledger hooks remove --provider ${provider}" in that folder.`;
    // Without its script, a hook in control mode denies every call.
    if (deletes && mode === "control") problems.push(left);
    else say(left);
  }
  removeService(home);
  await down({ ...invocation, print() {} });
  const evidenceDeleted = deletes && problems.length === 0;
  if (evidenceDeleted) deleteHome(home);
  for (const problem of problems) say(problem);
  print({ removed, switchedOff: lost.map(({ id }) => id), problems, evidenceDeleted }, () => [
    `Removed ${counted(removed.length, "hook")}, and stopped the services. Restart any open session of an agent.`,
    plain(
      evidenceDeleted
        ? `Deleted the evidence in ${home.root}.`
        : `The evidence is kept in ${home.root}, where "ledger show" and "ledger verify" still read it.`,
    ),
  ]);
  return problems.length > 0 ? 3 : 0;
}

/** A home can be made in a folder that holds other things, so only what the ledger puts there is deleted. */
function deleteHome(home: Home): void {
  const others = ["archive", "former", "outbox", "policy.yaml"].map((name) => join(home.root, name));
  const own = [...Object.values(home), hooksFolder(home), ...others].filter((path) => typeof path === "string");
  for (const path of readdirSync(home.root).map((name) => join(home.root, name)))
    if (
      own.some((one) => one === path || one.startsWith(`${path}/`) || (one !== home.root && path.startsWith(`${one}.`)))
    )
      rmSync(path, { recursive: true, force: true });
  const left = readdirSync(home.root);
  if (left.length === 0) rmdirSync(home.root);
  else say(`These in ${home.root} are not the ledger's own, and were left: ${left.join(", ")}.`);
}
