import { existsSync } from "node:fs";
import { createTwoFilesPatch } from "diff";
import type { Change } from "../../adapters/hooks/changes.js";
import { mayWrite, stageDropIn } from "../../adapters/hooks/drop-in.js";
import { clientProblems } from "../../adapters/hooks/health.js";
import { type Choices, install, planInstall } from "../../adapters/hooks/install.js";
import { readLoggedHooks } from "../../adapters/hooks/logged.js";
import { planRemoval, removeFiles } from "../../adapters/hooks/remove.js";
import { selfTest } from "../../adapters/hooks/self-test.js";
import { projectSite, type Site } from "../../adapters/hooks/site.js";
import { loadConfig } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { noPolicy, sealedPolicy } from "../../ingest/edge/gate/policy-file.js";
import { hookFiles } from "../../ingest/edge/hooks/files.js";
import { type HookProviderId, removedEvent } from "../../ledger/state/installs.js";
import { revokeLease } from "../../ledger/state/leases.js";
import { type Invocation, usage } from "../invocation.js";
import { plain, say } from "../output/terminal.js";
import { ensureUp, keepRecord } from "../services/control.js";
import { installerFor, withinLink } from "./hook-installer.js";
import { type Scope, siteNamed } from "./hook-site.js";

interface Options extends Scope {
  provider: HookProviderId;
  dryRun?: boolean;
}

export const keptLines = {
  none: "Inputs and outputs are kept only as keyed digests. --content details keeps prompts, commands, files and hosts.",
  details:
    "Prompts, commands, files and hosts are kept in the vault, redacted and encrypted. File contents and outputs are not.",
  redacted: "Prompts, inputs and outputs are kept in the vault, redacted and encrypted.",
} as const;

export async function installHook(invocation: Invocation<Options & Choices>): Promise<number> {
  const { home, options, print } = invocation;
  const site = siteOf(invocation);
  if (options.managed && process.env.SUDO_USER && !existsSync(home.format))
    throw usage(
      "under sudo this would record root's sessions, not yours. Run it without sudo, and it says what to do next.",
    );
  // A home with no log learns its records from its edge.
  if (existsSync(home.link) && !options.dryRun) await ensureUp(home);
  const plan = planInstall(home, site, withinLink(home, options), readLoggedHooks(home));
  if (plan.terms.content !== "none" && !loadConfig(home).vault.capture)
    throw usage(
      `vault.capture is false in ${home.config}, so no content can be kept. Set it to true, or give --content none.`,
    );
  if (options.dryRun) {
    const { folder } = hookFiles(home, plan.terms.id);
    printChanges(invocation, plan.changes, `The handler and its lease would go in ${folder}.`);
    return 0;
  }

  await ensureUp(home);
  const { provider, settings } = site;
  const waiting = site.scope === "managed" && !mayWrite(settings.path) ? plan.changes[0]?.after : undefined;
  const { terms, changed } = await install(home, waiting ? { ...plan, changes: [] } : plan, installerFor(home));
  await selfTest(home, provider, terms.mode, String(plan.handlers[provider.gateEvent]?.command));
  if (waiting) {
    const commands = stageDropIn(home, terms.id, settings.path, waiting);
    print({ ...terms, settingsFile: settings.path, changed, selfTest: "passed", commands }, () => [
      plain(`The hook is ready, but only an administrator can write ${settings.path}. To finish, run:`),
      ...commands.map((command) => `  ${plain(command)}`),
    ]);
    return 3;
  }

  for (const { detail, remedy } of clientProblems(site)) say(`The hook will not run: ${detail}. ${remedy}`);
  const { agent, mode, content } = terms;
  const problem = mode !== "observe" && !sealedPolicy(home) ? await noPolicy(home) : undefined;
  const policyLine = problem
    ? `Every call will be ${mode === "warn" ? "noted as one to deny" : "denied"}, because ${problem.message}`
    : mode === "warn"
      ? 'Nothing is blocked. "ledger show" marks each call that the sealed policy would have stopped.'
      : 'A call runs only if the sealed policy allows it. "ledger policy show" shows that.';
  if (problem && invocation.json) say(policyLine);
  print({ ...terms, settingsFile: settings.path, changed, selfTest: "passed", bypasses: provider.bypasses }, () =>
    [
      `${changed ? "Installed" : "Already installed:"} the ${provider.title} hook for ${agent}, in ${mode} mode, in ${settings.path}.`,
      "Its self-test passed.",
      keptLines[content],
      ...(mode === "observe" ? [] : [policyLine]),
      provider.advice,
      ...provider.bypasses.map((bypass) => `Not covered: ${bypass}`),
      `Start a new ${provider.title} session, then run "ledger ${existsSync(home.link) ? "actions" : "show"}".`,
    ].map(plain),
  );
  return 0;
}

export async function removeHook(invocation: Invocation<Options>): Promise<void> {
  const { home, options, print } = invocation;
  const site = siteOf(invocation);
  if (options.dryRun) return printChanges(invocation, planRemoval(home, site), "The hook's lease would be revoked.");
  await removeSite(home, site);
  const { provider, settings, id } = site;
  print({ provider: provider.id, settingsFile: settings.path, removed: id !== undefined }, () => [
    plain(
      id
        ? `Removed the ${provider.title} hook from ${settings.path}. What it recorded stays in the log. Restart any open session.`
        : `${settings.path} has no hook of this ledger's.`,
    ),
  ]);
}

export async function removeSite(home: Home, site: Site): Promise<void> {
  const changes = planRemoval(home, site);
  await retire(home, site.isCopy ? undefined : site.id, () => removeFiles(home, site, changes));
}

/** Runs `takeOut` once it is sure that the end of the install can be logged, and then logs it. */
export async function retire(home: Home, id: string | undefined, takeOut: () => void): Promise<void> {
  const logged = id ? readLoggedHooks(home).current(id) : undefined;
  if (logged) await ensureUp(home);
  takeOut();
  if (logged) {
    await keepRecord(home, removedEvent(logged.id, installerFor(home).auditor));
    await keepRecord(home, revokeLease(logged.leaseId, Date.now()));
  }
}

function siteOf({ home, options }: Invocation<Options>): Site {
  return siteNamed(home, options.provider, options, projectSite);
}

function printChanges({ print }: Invocation<Options>, changes: readonly Change[], besides: string): void {
  const diffs = changes.map(({ path, before, after }) => {
    const names = [before, after].map((text) => (text === undefined ? "/dev/null" : path));
    return {
      path,
      diff: createTwoFilesPatch(names[0] ?? "", names[1] ?? "", before ?? "", after ?? "").replace(
        /^(Index:.*\n)?=+\n/,
        "",
      ),
    };
  });
  const lines = diffs.flatMap(({ diff }) => diff.trimEnd().split(/\r?\n/));
  print({ dryRun: true, changes: diffs }, () => lines.map((line) => line.split("\t").map(plain).join("\t")));
  say(changes.length > 0 ? `${besides} Nothing was changed.` : "None of your files would change.");
}
