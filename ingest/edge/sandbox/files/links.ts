import { existsSync, lstatSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";

export interface Link {
  /** Where it really is. */
  readonly path: string;
  readonly target: string;
}

/** Where a path really leads, and by which links. */
export interface Trail {
  readonly real: string;
  readonly links: readonly Link[];
}

const mostLinks = 40;

/** Nothing if the path leads nowhere. */
export function trailOf(path: string): Trail | undefined {
  // Most of the paths that a policy names are absent.
  if (!existsSync(path)) return undefined;
  const rest = path.split("/").reverse();
  const links: Link[] = [];
  let real = "/";
  for (let part = rest.pop(); part !== undefined; part = rest.pop()) {
    if (part === "" || part === ".") continue;
    const next = part === ".." ? dirname(real) : join(real, part);
    const stats = statsOf(next);
    if (!stats || links.length > mostLinks) return undefined;
    if (!stats.isSymbolicLink()) {
      real = next;
      continue;
    }
    const target = readlinkSync(next);
    links.push({ path: next, target });
    if (target.startsWith("/")) real = "/";
    rest.push(...target.split("/").reverse());
  }
  return { real, links };
}

/** Nothing for what is absent, or out of this user's reach. */
export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isInside(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** The folders above a path, the nearest first. */
export function foldersAbove(path: string): string[] {
  return path === "/" ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}
