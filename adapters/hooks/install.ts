import fs from "node:fs";
import { homedir } from "node:os";
import { basename, dirname } from "node:path";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hookFiles } from "../../ingest/edge/hooks/files.js";
import { agentOfGuest } from "../../ingest/edge/hooks/guests.js";
import { hookLeaseMillis } from "../../ingest/edge/hooks/maintenance.js";
import { folderWith } from "../../ingest/edge/hooks/tool-call.js";
import { derivedId, plainDigest } from "../../ledger/digests.js";
import type { Identity } from "../../ledger/identity.js";
import type { Signer } from "../../ledger/proofs/note.js";
import { type HookInstall, type HookTerms, installedEvent } from "../../ledger/state/installs.js";
import { issueLease, leaseOfToken, leaseState, revokeLease } from "../../ledger/state/leases.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import { LedgerError } from "../../proto/errors.js";
import { boundedName, type Event } from "../../proto/event.js";
import { applyChange, type Change, ignoreChange, ignoreFileOf, settingsChange, settingsWithout } from "./changes.js";
import { withOpenUmask } from "./drop-in.js";
import { handlerMark, handlersFor } from "./handler.js";
import { addIgnoreBlock } from "./ignore-block.js";
import type { Handlers } from "./layouts/layout.js";
import { digestHandlers, type LoggedHooks } from "./logged.js";
import { leaseFileText, type Metadata, metadataText, readToken } from "./metadata.js";
import { hidePlace, placeOf } from "./place.js";
import { hookProviders } from "./providers.js";
import { handlerScript } from "./script.js";
import { findSender } from "./senders.js";
import { hasUnreadBom } from "./settings.js";
import { isUsersFile, type Site } from "./site.js";
import { ledgerVariables } from "./start-ledger.js";

/** The user's choices for an install. A choice that is left out keeps its value from the earlier install. */
export type Choices = Partial<Pick<HookTerms, "agent" | "mode" | "project" | "content">>;

export interface InstallPlan {
  readonly site: Site;
  readonly terms: Omit<HookTerms, "leaseId">;
  readonly handlers: Handlers;
  readonly changes: readonly Change[];
  readonly script: string;
  readonly fallback: Buffer;
  readonly restore: Metadata["restore"];
  /** The logged install that this one repeats or replaces. */
  readonly previous: HookInstall | undefined;
  /** Its token, if the terms are the same and its lease still holds. */
  readonly keptToken: string | undefined;
}

/** Works out an install, and changes nothing. */
export function planInstall(home: Home, site: Site, choices: Choices, logged: LoggedHooks): InstallPlan {
  const { provider, scope, settings, metadata } = site;
  const stranger = settings.flaw ? undefined : provider.layout.refusal?.(settings.text ?? "", handlerMark(home));
  if (stranger) throw new LedgerError("settings_invalid", `${settings.path} ${stranger}`);
  if (settings.flaw) {
    const message = `${settings.flaw}, so ${provider.title} would load no hook from it. It is untouched: mend it, then install again.`;
    throw new LedgerError("settings_invalid", message);
  }
  // This file serves every project. Installed as a project's hook, it would make the user's whole home count as the
  // project.
  if (scope === "project" && isUsersFile(site))
    throw new LedgerError(
      "usage",
      `${provider.title} loads ${settings.path} for every project. Give --user, or run this in your project's folder.`,
    );
  const id = (site.isCopy ? undefined : site.id) ?? freeId(home, settings.path);
  const previous = logged.current(id);
  const earlier = previous ?? metadata?.terms;
  const mode = choices.mode ?? earlier?.mode ?? "observe";
  const label =
    choices.project ?? (site.isCopy ? undefined : earlier?.project) ?? (scope === "project" ? basename(site.root) : "");
  const handlers = handlersFor(home, provider, { id, mode, scope });
  const written = provider.layout.find(provider.layout.add("", handlers).text, handlerMark(home));
  const script = handlerScript(home, provider, id, { node: process.execPath, sender: findSender(process.env.PATH) });
  const fallback = fs.readFileSync(new URL("fallback.bundle.mjs", import.meta.url));
  const terms = {
    id,
    provider: provider.id,
    agent: choices.agent ?? earlier?.agent ?? provider.id,
    mode,
    scope,
    project: boundedName(label).toWellFormed() || undefined,
    content: choices.content ?? earlier?.content ?? "none",
    events: provider.events,
    digests: {
      handlers: digestHandlers({ handlers: written }) ?? "",
      script: plainDigest(script),
      fallback: plainDigest(fallback),
    },
  };

  const token = readToken(hookFiles(home, id).lease);
  const lease = token === undefined ? undefined : leaseOfToken(logged.leases, token, logged.machine);
  const isSame = previous && canonicalJson({ ...previous, ...terms }) === canonicalJson(previous);
  const keptToken =
    isSame && lease?.id === previous.leaseId && leaseState(lease, Date.now()) === "active" ? token : undefined;
  return { site, terms, handlers, script, fallback, previous, keptToken, ...planEdits(home, site, handlers, terms) };
}

export interface Installer {
  readonly identity: Identity;
  readonly auditor: Signer;
  /** Resolves once the record is in force. */
  log(event: Event): Promise<unknown>;
  /** The file of the `ledger` command. */
  readonly program: string;
}

/** Carries a plan out, in an order that never leaves a running agent with a handler that cannot work. */
export async function install(
  home: Home,
  plan: InstallPlan,
  installer: Installer,
): Promise<{ terms: HookTerms; changed: boolean }> {
  const { identity, auditor, log, program } = installer;
  const { previous, keptToken, site, restore } = plan;
  const { agent, id } = plan.terms;
  const issued = hookLease(plan.terms);
  const terms = { ...plan.terms, leaseId: previous && keptToken ? previous.leaseId : issued.lease.id };
  if (!keptToken) for (const event of [issued.event, installedEvent(terms, auditor)]) await log(event);

  const files = hookFiles(home, id);
  const start = { program, env: (keptToken && site.metadata?.start.env) || ledgerVariables(process.env) };
  const digestKey = identity.digestKey(agent).toString("base64");
  const guestKeys = guestKeysOf(terms, identity);
  const place = placeOf(site.scope === "project" ? site.root : homedir(), site.settings.path, process.env);
  const isUnmoved = keptToken && site.metadata?.place.path === site.place.path;
  const where = (isUnmoved && site.metadata.where) || hidePlace(digestKey, place);
  const stale = [
    { path: files.fallback, data: plan.fallback },
    {
      path: files.metadata,
      data: metadataText({
        terms,
        origin: identity.origin,
        digestKey,
        guestKeys,
        place: site.place,
        where,
        start,
        restore,
      }),
    },
    { path: files.lease, data: leaseFileText(keptToken ?? issued.token) },
    { path: files.script, data: plan.script },
  ].filter(({ path, data }) => !readIfPresent(path)?.equals(Buffer.from(data)) || fs.statSync(path).mode & 0o077);
  fs.mkdirSync(files.folder, { recursive: true, mode: 0o700 });
  fs.appendFileSync(files.newestEntry, "", { mode: 0o600 });
  for (const { path, data } of stale) replaceFileSync(path, data);
  for (const change of plan.changes)
    if (site.scope === "managed") withOpenUmask(() => applyChange(change));
    else applyChange(change);
  if (previous && !keptToken) await log(revokeLease(previous.leaseId, Date.now()));
  return { terms, changed: stale.length + plan.changes.length > 0 };
}

export function guestKeysOf(terms: HookTerms, identity: Identity): Metadata["guestKeys"] {
  const agents = hookProviders[terms.provider].guests?.map(({ id }) => agentOfGuest(terms, id));
  return agents && Object.fromEntries(agents.map((agent) => [agent, identity.digestKey(agent).toString("base64")]));
}

export function hookLease({ agent, mode }: Pick<HookTerms, "agent" | "mode">): ReturnType<typeof issueLease> {
  const now = Date.now();
  return issueLease(
    {
      agent,
      scopes: [mode === "control" ? "hook:control" : "hook:observe"],
      routes: ["/hooks"],
      expiresAt: now + hookLeaseMillis,
    },
    now,
  );
}

function planEdits(
  home: Home,
  site: Site,
  handlers: Handlers,
  terms: InstallPlan["terms"],
): Pick<InstallPlan, "changes" | "restore"> {
  const earlier = site.metadata?.restore;
  const ignored = ignoreFileOf(site).text;
  const wantsBlock = ignored !== undefined || folderWith(".git", site.root);
  const ignoring = wantsBlock ? ignoreChange(site, addIgnoreBlock(ignored ?? "", site.provider)) : [];
  if (earlier && digestHandlers(site) === terms.digests.handlers && !hasUnreadBom(site.settings.text, site.provider))
    return { changes: ignoring, restore: earlier };
  const bare = settingsWithout(home, site);
  const lostBom = hasUnreadBom(bare, site.provider);
  const { text, insertions } = site.provider.layout.add(bare?.slice(lostBom ? 1 : 0) ?? "", handlers);
  const restore = {
    digest: plainDigest(text),
    insertions,
    lostBom,
    hadSettings: bare !== undefined,
    hadSettingsFolder: earlier?.hadSettingsFolder ?? fs.existsSync(dirname(site.settings.path)),
    hadOuterFolder: earlier ? earlier.hadOuterFolder : fs.existsSync(dirname(dirname(site.settings.path))),
    hadEmptyIgnoreFile: earlier?.hadEmptyIgnoreFile ?? ignored === "",
  };
  return { changes: [...settingsChange(site, text), ...ignoring], restore };
}

/** An unused install id. It derives from the paths, so that --dry-run shows the same id that install then writes. */
function freeId(home: Home, settingsPath: string, attempt = 0): string {
  const id = derivedId("hk", home.root, settingsPath, attempt).slice(0, 19);
  return fs.existsSync(hookFiles(home, id).folder) ? freeId(home, settingsPath, attempt + 1) : id;
}
