// Where a project's git records are. An agent may have written any of this in an earlier run, so none is taken on trust.
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { hostOf } from "../../shell/effects.js";
import { foldersAbove, isInside, statsOf, trailOf } from "./links.js";
import { pathsIn } from "./search.js";

export interface Repository {
  /** The top of the working tree. */
  readonly top: string;
  /** The working tree's own records, and those that it shares with other worktrees. Often they are one folder. */
  readonly own: string;
  readonly common: string;
}

/** A repository of the user's whole home, as some keep for their settings, is not the project's. */
export function repositoryOf(project: string, userHome: string): Repository | undefined {
  const tops = [project, ...foldersAbove(project).filter((folder) => !isInside(userHome, folder))];
  const top = tops.find((folder) => statsOf(join(folder, ".git")));
  if (top === undefined) return undefined;
  const entry = join(top, ".git");
  if (statsOf(entry)?.isDirectory()) return { top, own: entry, common: entry };
  const named = /^gitdir: (.+)/.exec(textOf(entry))?.[1];
  const own = named && trailOf(resolve(top, named))?.real;
  if (!own) return undefined;
  // A worktree's records and a submodule's each point back at it, from where the agent could not write.
  const pointsBack = (path: string | undefined, to: string): boolean =>
    path !== undefined && trailOf(resolve(own, path.trim()))?.real === to;
  if (isInside(own, top)) return { top, own, common: own };
  if (/\/worktrees\/[^/]+$/.test(own) && pointsBack(textOf(join(own, "gitdir")), entry))
    return { top, own, common: dirname(dirname(own)) };
  if (!own.includes("/.git/modules/")) return undefined;
  const worktree = /^\s*worktree\s*=(.+)$/m.exec(textOf(join(own, "config")))?.[1];
  return pointsBack(worktree, top) ? { top, own, common: own } : undefined;
}

/** The files by which git, run later outside the sandbox, would be made to start a program. */
export function gitSettings({ top, own, common }: Repository): string[] {
  const entry = statsOf(join(top, ".git"))?.isFile() ? [join(top, ".git")] : [];
  const ofWorktree = ["commondir", "gitdir", "config.worktree"].map((name) => join(own, name));
  const stores = [common, ...(pathsIn(join(common, "modules")) ?? [])];
  return [...entry, ...ofWorktree, ...stores.flatMap((store) => [join(store, "config"), join(store, "hooks")])];
}

export function remoteHosts({ common }: Repository): string[] {
  const urls = textOf(join(common, "config")).matchAll(/^\s*(?:push)?url\s*=\s*"?([^\s"]+)/gm);
  return [...urls].map(([, url = ""]) => hostOf(url)).filter(Boolean);
}

/** A named pipe in a file's place would never end. */
export function textOf(path: string): string {
  const stats = statsOf(path);
  return stats?.isFile() && stats.size < 1024 * 1024 ? readFileSync(path, "utf8") : "";
}
