// Finds protected files that changed although no call named them. The gate sees only a call's text, so it misses these.
import { join, relative } from "node:path";
import { nameOfText } from "../../../ledger/commits/git.js";
import { hasWildcard } from "../../../proto/wildcards.js";
import { Disk } from "../gate/disk.js";
import type { ToolCall } from "../gate/gate.js";
import { Places, type Roots } from "../gate/places.js";
import { reviewShell } from "../shell/review.js";
import { type Access, isKnown } from "../shell/step.js";
import { pathIn } from "../shell/world.js";

/** Git itself changes the rest of its folder all the time. These are what can make it run a program. */
const inGitFolder = /^\.git\/(config|hooks\/[^/]+)$/;
const mostWatched = 500;

/**
 * The protected files of some projects that lie in one tree, for a scan to look at although git may ignore them.
 * A bare name is sought only at the top of a project.
 */
export function watchedFiles(patterns: readonly string[], root: string, projects: Iterable<string>): string[] {
  const disk = new Disk();
  const near = patterns.filter((pattern) => !/^[!~$/]|\*\*/.test(pattern));
  const paths = [...projects].flatMap((project) =>
    near.flatMap((pattern) => {
      const path = join(project, pattern);
      return [...disk.expand(path), ...(hasWildcard(pattern) ? [] : disk.expand(`${path}/*`))];
    }),
  );
  return [...new Set(paths.map((path) => relative(root, path)))]
    .filter((path) => !hasWildcard(path) && !path.startsWith("../"))
    .filter((path) => !/^\.git(\/|$)/.test(path) || (inGitFolder.test(path) && !path.endsWith(".sample")))
    .slice(0, mostWatched)
    .map(nameOfText);
}

/** Gives a test of whether a call says that it changes a file, by its real path. It reviews the call when first asked. */
export function namedBy(call: ToolCall, userHome: string): (path: string) => boolean {
  let named: { readonly paths: Set<string>; readonly folders: readonly string[] } | undefined;
  const review = (): NonNullable<typeof named> => {
    const disk = new Disk();
    const real = changesNamed(call, userHome).flatMap(({ path, deep }) =>
      disk
        .expand(path)
        .flatMap((one) => [true, false].map((follow) => ({ path: `/${disk.resolve(one, follow).join("/")}`, deep }))),
    );
    // `prettier --write .` names no file in particular.
    const project = `/${disk.resolve(call.projectRoot).join("/")}/`;
    const folders = real.flatMap(({ path, deep }) =>
      deep && !project.startsWith(`${path}/`) ? `${folded(path)}/` : [],
    );
    return { paths: new Set(real.map(({ path }) => folded(path))), folders };
  };
  return (path) => {
    try {
      named ??= review();
    } catch {
      named = { paths: new Set(), folders: [] };
    }
    return named.paths.has(folded(path)) || named.folders.some((folder) => folded(path).startsWith(folder));
  };
}

/** Those of some changed files that the patterns protect. */
export function protectedAmong(paths: readonly string[], patterns: readonly string[], roots: Roots): string[] {
  const places = new Places(roots);
  return paths.filter((path) => {
    places.disk.renew();
    const parts = path.split("/").filter(Boolean);
    return places.touches(patterns, { mode: "write", path, deep: false, written: parts, real: parts });
  });
}

function changesNamed({ shell, writes, cwd }: ToolCall, home: string): Pick<Access, "path" | "deep">[] {
  const review = shell === undefined ? undefined : reviewShell(shell, { cwd, home });
  // An unclassified program may do anything to a file that it is given.
  const accesses = (review && "steps" in review ? review.steps : []).flatMap(({ accesses, actionClass }) =>
    accesses.filter(({ mode }) => mode !== "read" || actionClass === "unclassified"),
  );
  const written = writes.map((path) => ({ path: pathIn({ cwd, variables: { HOME: home } }, path), deep: true }));
  return [...accesses, ...written].filter(({ path }) => isKnown(path));
}

/** macOS takes a name in any case, and in either of Unicode's forms. */
function folded(path: string): string {
  return path.normalize().toLowerCase();
}
