// Compares a folder's hook with what the log says was installed. It reads files only, so the ledger may be down.

import { existsSync, statSync } from "node:fs";
import { readIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hookFiles } from "../../ingest/edge/hooks/files.js";
import { plainDigest } from "../../ledger/digests.js";
import {
  type HookInstall,
  type HookProviderId,
  type HookState,
  type HookTerms,
  hookProviderIds,
} from "../../ledger/state/installs.js";
import { leaseOfToken, leaseState } from "../../ledger/state/leases.js";
import type { Problem } from "../../ledger/team/fleet.js";
import { failedReport } from "../../ledger/verify/report.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import { type Entry, timeMicrosOf } from "../../proto/entry.js";
import { describeSpan, isoTime } from "../../proto/time.js";
import { digestHandlers, type LoggedHooks, readLoggedHooks } from "./logged.js";
import { readToken } from "./metadata.js";
import { hookProviders } from "./providers.js";
import { hasUnreadBom, readLayer } from "./settings.js";
import { effectiveSite, type Site } from "./site.js";
import { startProblem } from "./start-ledger.js";

export interface HookHealth {
  readonly provider: HookProviderId;
  readonly state: HookState;
  readonly reasons: readonly string[];
  readonly problems: readonly Problem[];
  readonly settingsFile: string;
  /** The ways in which the client can act without running its hook, even a healthy one. */
  readonly bypasses: readonly string[];
  /** The signed terms, if the log has them. */
  readonly install: HookInstall | undefined;
  /** The newest entry from the hook, proved against the log. It does not show that the hook still runs. */
  readonly lastEvent: { readonly index: number; readonly time: string; readonly actionId: string | null } | undefined;
}

/** The health of the hook that a session in `folder` gets from one provider. */
export function projectHookHealth(home: Home, provider: HookProviderId, folder: string): Promise<HookHealth> {
  return healthOf(home, effectiveSite(home, hookProviders[provider], folder));
}

/** The agent of a folder's hook: that of the `preferred` provider if it has one, else of any. */
export function projectHookAgent(home: Home, folder: string, preferred?: HookProviderId): string | undefined {
  return [...(preferred ? [preferred] : []), ...hookProviderIds]
    .map((provider) => effectiveSite(home, hookProviders[provider], folder).metadata?.terms.agent)
    .find(Boolean);
}

export async function healthOf(home: Home, site: Site): Promise<HookHealth> {
  const again = `Run "ledger hooks install --provider ${site.provider.id}${site.scope === "project" ? "" : ` --${site.scope}`}".`;
  let install: HookInstall | undefined;
  let newest: Entry | undefined;
  const problems: Problem[] = [];
  try {
    const logged = site.id === undefined ? undefined : readLoggedHooks(home);
    install = logged?.current(site.id ?? "");
    if (logged) problems.push(...clientProblems(site));
    if (logged)
      problems.push(
        ...installProblems(home, site, install, logged).map(([reason, detail]) => ({ reason, detail, remedy: again })),
      );
    const known = install && logged ? await knownEntries(home, install, logged) : [];
    newest = known[0];
    if (install && install.content !== "none" && !existsSync(home.link))
      problems.push(...(await (await import("./content-health.js")).contentProblems(home, known)));
  } catch (error) {
    const remedy = 'Run "ledger verify --all".';
    problems.push(...failedReport(error).findings.map(({ reason, detail }) => ({ reason, detail, remedy })));
  }
  // A joined machine that is offline cannot fetch its newest entry, but its records say whether there was one.
  const hasRecorded =
    newest ?? install?.health.some(({ eventIndex }) => existsSync(home.link) && eventIndex !== undefined);
  const intact = hasRecorded ? "observed" : site.id ? "awaiting_first_event" : "not_installed";
  return {
    provider: site.provider.id,
    state: problems.length > 0 ? "fail_closed" : intact,
    reasons: [...new Set(problems.map(({ reason }) => reason))],
    problems,
    settingsFile: site.settings.path,
    bypasses: site.provider.bypasses,
    install,
    lastEvent: newest && {
      index: newest.index,
      time: isoTime(timeMicrosOf(newest)),
      actionId: newest.event.actionId ?? null,
    },
  };
}

/** What keeps the client from running the hook at all. */
export function clientProblems({ provider, settings, root, id }: Site, env = process.env): Problem[] {
  const ignored = `${settings.flaw}, so ${provider.title} loads no hook from it`;
  return [
    ...(settings.flaw ? [{ reason: "settings_ignored", detail: ignored, remedy: "Mend the file." }] : []),
    ...provider
      .offSwitches({ root, path: settings.path, id, env, layer: readLayer })
      .map((detail) => ({ reason: "hooks_disabled", detail, remedy: "Change that setting." })),
  ];
}

/** The problems that installing the hook again would fix. */
export function installProblems(
  home: Home,
  site: Site,
  install: HookInstall | undefined,
  logged: Pick<LoggedHooks, "leases" | "machine">,
): [reason: string, detail: string][] {
  if (!install)
    return [["install_unknown", `the log has no current install for the handlers in ${site.settings.path}`]];
  const files = hookFiles(home, install.id);
  const isIntact = (name: "script" | "fallback"): boolean =>
    plainDigest(readIfPresent(files[name]) ?? "") === install.digests[name];
  const isSigned = (terms: HookTerms): boolean => canonicalJson({ ...install, ...terms }) === canonicalJson(install);
  const lease = leaseOfToken(logged.leases, readToken(files.lease) ?? "", logged.machine);
  const state = lease?.id === install.leaseId ? leaseState(lease, Date.now()) : undefined;
  const unstartable = startProblem(home, install.id);
  const checks: [broken: unknown, reason: string, detail: string][] = [
    [
      site.settings.isEditable && digestHandlers(site) !== install.digests.handlers,
      "settings_drift",
      `the handlers in ${site.settings.path} are not the signed ones`,
    ],
    [
      hasUnreadBom(site.settings.text, site.provider),
      "settings_ignored",
      `${site.provider.title} cannot read past the byte order mark of ${site.settings.path}`,
    ],
    [!isIntact("script"), "handler_tampered", `${files.script} is missing or changed`],
    [!isIntact("fallback"), "handler_tampered", `${files.fallback} is missing or changed`],
    [!site.metadata || !isSigned(site.metadata.terms), "metadata_malformed", `${files.metadata} is missing or changed`],
    [unstartable, "start_broken", unstartable ?? ""],
    [!state, "lease_invalid", `${files.lease} does not hold this hook's lease`],
    [state && statSync(files.lease).mode & 0o077, "lease_exposed", `other users may read ${files.lease}`],
    [state === "revoked", "lease_revoked", "the hook's lease was revoked"],
    [
      state === "expired",
      "lease_expired",
      `the hook's lease ended ${describeSpan(Date.now() - (lease?.expiresAt ?? 0))} ago`,
    ],
  ];
  return checks.filter(([broken]) => broken).map(([, reason, detail]) => [reason, detail]);
}

/** The hook's entries that the service or an earlier check took note of, newest first. */
async function knownEntries(home: Home, install: HookInstall, logged: LoggedHooks): Promise<Entry[]> {
  const noted = /^v1 (\d+)/.exec(readIfPresent(hookFiles(home, install.id).newestEntry)?.toString() ?? "")?.[1];
  const indexes = [Number(noted), ...install.health.map(({ eventIndex }) => Number(eventIndex))];
  const entries = await logged.entriesAt(indexes.filter(Number.isSafeInteger).sort((left, right) => right - left));
  return entries.filter(({ channel, leaseId }) => channel === "hook" && leaseId === install.leaseId);
}
