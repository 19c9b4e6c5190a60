// Finds the place that a folder's hook is in, or would go.
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { listIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hookFiles, hooksFolder } from "../../ingest/edge/hooks/files.js";
import { folderWith } from "../../ingest/edge/hooks/tool-call.js";
import { plainDigest } from "../../ledger/digests.js";
import type { HookTerms } from "../../ledger/state/installs.js";
import { handlerMark } from "./handler.js";
import type { FoundHandler } from "./layouts/layout.js";
import { type Metadata, readMetadata } from "./metadata.js";
import type { HookProvider } from "./provider.js";
import { readSettings, type Settings } from "./settings.js";

/** A place where a hook can be installed: one settings file, and this home's handlers in it. */
export interface Site {
  readonly provider: HookProvider;
  readonly scope: HookTerms["scope"];
  readonly root: string;
  readonly settings: Settings;
  readonly place: Metadata["place"];
  readonly handlers: readonly FoundHandler[];
  /** The install that its handlers run, or that was made here before they were taken out. */
  readonly id: string | undefined;
  readonly metadata: Metadata | undefined;
  /** Its handlers came with a copy of another project, which still uses them. */
  readonly isCopy: boolean;
}

/**
 * The site of a folder's project hook. It is in that folder, unless the client would load one from elsewhere in the
 * repository.
 */
export function projectSite(home: Home, provider: HookProvider, folder: string): Site {
  const siteIn = (root: string): Site => siteAt(home, provider, "project", root, join(root, provider.projectSettings));
  const own = siteIn(folder);
  const top = (provider.loadsFromSubfolders && folderWith(".git", folder)) || folder;
  let site = own;
  while (!hasProjectHook(site) && site.root !== top) site = siteIn(dirname(site.root));
  const main = provider.loadsFromMainCheckout && !hasProjectHook(site) ? mainCheckoutOf(top) : undefined;
  if (main !== undefined) site = siteIn(main);
  return hasProjectHook(site) ? site : own;
}

/** A linked worktree's .git is a file that names MAIN/.git/worktrees/NAME. */
function mainCheckoutOf(top: string): string | undefined {
  const link = join(top, ".git");
  const text = statSync(link, { throwIfNoEntry: false })?.isFile() ? readFileSync(link, "utf8") : "";
  const main = /^gitdir: (.+)\/\.git\/worktrees\/[^/\n]+$/m.exec(text)?.[1];
  return main !== undefined && existsSync(resolve(top, main)) ? resolve(top, main) : undefined;
}

export function userSite(home: Home, provider: HookProvider, folder: string): Site {
  return siteAt(home, provider, "user", folder, provider.userSettings(process.env));
}

/** An administrator's drop-in serves every user of the machine, so each user's hook has a file of its own. */
export function managedSite(home: Home, provider: HookProvider, folder: string): Site | undefined {
  const name = `evidence-ledger-${process.getuid?.()}.json`;
  return provider.dropIns === undefined
    ? undefined
    : siteAt(home, provider, "managed", folder, join(provider.dropIns, name));
}

/** The hook that a session in this folder gets: the project's own, else the administrator's, else the user's. */
export function effectiveSite(home: Home, provider: HookProvider, folder: string): Site {
  const project = projectSite(home, provider, folder);
  if (hasProjectHook(project)) return project;
  return [managedSite(home, provider, folder), userSite(home, provider, folder)].find((site) => site?.id) ?? project;
}

/** In the user's own folder, a project's settings file can be the very one that serves every project. */
export function isUsersFile({ provider, settings }: Site): boolean {
  return settings.path === provider.userSettings(process.env);
}

function hasProjectHook(site: Site): boolean {
  return site.id !== undefined && !isUsersFile(site);
}

export function siteAt(home: Home, provider: HookProvider, scope: Site["scope"], root: string, path: string): Site {
  const settings = readSettings(path, provider);
  const mark = handlerMark(home);
  const handlers = provider.layout.find(settings.text ?? "", mark);
  // A folder that is moved keeps its inode, and a copy does not.
  const inode = scope === "project" ? `${statSync(root).dev} ${statSync(root).ino}` : path;
  const place = { path: plainDigest(path), inode: plainDigest(inode) };

  const metadataOf = (id: string): Metadata | undefined => readMetadata(hookFiles(home, id).metadata);
  const named = handlers[0]?.command.split(mark)[1]?.match(/^[0-9a-f]{16}/)?.[0];
  const id = named
    ? `hk_${named}`
    : listIfPresent(hooksFolder(home)).find((one) => metadataOf(one)?.place.path === place.path);
  const metadata = id === undefined ? undefined : metadataOf(id);
  const isCopy = metadata !== undefined && metadata.place.path !== place.path && metadata.place.inode !== place.inode;
  return { provider, scope, root, settings, place, handlers, id, metadata, isCopy };
}
